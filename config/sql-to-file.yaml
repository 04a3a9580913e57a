# Writes the largest paid orders to a CSV file, which appears whole or not at all.
input:
  elasticsearch:
    urls: ["${ESFERRY_URL:http://localhost:9200}"]
    sql: |
      SELECT id, customer.name AS customer, total
      FROM ${ESFERRY_INDEX:orders}
      WHERE status = 'paid' AND placed >= '2026-01-01'
      ORDER BY total DESC
      LIMIT 1000

output:
  document_file:
    path: "${ESFERRY_FILE:largest-orders.csv}"
    mode: replace
