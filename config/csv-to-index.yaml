# Loads a table as a spreadsheet saved it, one document a row. Each column gets
# one type for the whole file, so postal codes such as 00501 stay text.
# A missing index is mapped by those types, as long as no processor is added.
input:
  document_file:
    paths: ["${ESFERRY_FILE:customers.csv}"]

output:
  elasticsearch:
    urls: ["${ESFERRY_URL:http://localhost:9200}"]
    index: "${ESFERRY_INDEX:customers}"
    id: ${! this.customer_id }
