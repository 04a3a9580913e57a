# Books payments such as {"order_id":"A1","amount":20} on their orders, with a script.
# To merge plain fields instead, drop the mapping and use `action: upsert`.
input:
  document_file:
    paths: ["${ESFERRY_FILE:payments.jsonl}"]

pipeline:
  processors:
    - mapping: |
        meta _id = this.order_id
        root.script.source = "ctx._source.paid += params.amount"
        root.script.params.amount = this.amount
        root.upsert.paid = this.amount

output:
  elasticsearch:
    urls: ["${ESFERRY_URL:http://localhost:9200}"]
    index: "${ESFERRY_INDEX:orders}"
    action: update
    retry_on_conflict: 3
