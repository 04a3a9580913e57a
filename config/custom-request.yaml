# Calls an API of the cluster for each message: here, a script that marks all
# orders of a customer. A failure inside the reply fails the message.
input:
  document_file:
    paths: ["${ESFERRY_FILE:customers*.jsonl}"]

pipeline:
  threads: 1
  processors:
    - mapping: |
        root.query.term."customer.keyword" = this.customer
        root.script = {"source": "ctx._source.tier = params.tier", "params": {"tier": this.tier}}

output:
  elasticsearch_request:
    urls: ["${ESFERRY_URL:http://localhost:9200}"]
    method: POST
    path: /{index}/_update_by_query?refresh=true
    params:
      index: "${ESFERRY_INDEX:orders}"
    repeatable: true # setting a field twice does no harm
