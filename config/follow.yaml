# Keeps an index on another cluster up to date with inserts and updates.
# Stopped or killed, it goes on where it was.
input:
  elasticsearch:
    urls: ["${ESFERRY_URL:http://localhost:9200}"]
    index: "${ESFERRY_INDEX:orders}"
    follow: true
    checkpoint:
      file: "${ESFERRY_CHECKPOINT:orders.checkpoint}"

output:
  elasticsearch:
    urls: ["${ESFERRY_TARGET_URL:http://localhost:9201}"]
    index: "${ESFERRY_TARGET_INDEX:orders}"
    pipeline: _none # the documents have been through their ingest pipeline
