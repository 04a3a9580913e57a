# Keeps a read model with one document for each order. After a crash the last
# events are applied again, so each operation is written to bear that; see
# "Projector mode" in docs/eventstore.md.
input:
  eventstore:
    connection_string: "${ESFERRY_ESDB_URL:esdb://localhost:2113?tls=false}"
    filter:
      stream_prefixes: [order-]
    follow: ${ESFERRY_FOLLOW:true}
    checkpoint:
      file: "${ESFERRY_CHECKPOINT:orders.checkpoint}"

pipeline:
  processors:
    - mapping: |
        meta _id = @stream
        meta _action = match @messageType {
          "OrderPlaced" => "index"
          "ItemAdded" => "update"
          "OrderShipped" => "upsert"
          "OrderCancelled" => "delete"
          _ => deleted()
        }
        # Without a subject, so that `this` stays the payload.
        root = match {
          @messageType == "OrderPlaced" => {"customer": this.customer, "status": "placed", "cents": 0, "counted": @streamPosition}
          # A sum must not take an event twice, so the script notes the last one that it took.
          @messageType == "ItemAdded" => {
            "script": {
              "source": """
                if (ctx._source.counted == null || ctx._source.counted >= params.revision) {
                  ctx.op = 'none';
                } else {
                  ctx._source.cents += params.cents;
                  ctx._source.counted = params.revision;
                }""",
              "params": {"cents": this.cents, "revision": @streamPosition}
            },
            # The document may be gone by the time of a replay, and a plain update would then fail.
            "scripted_upsert": true,
            "upsert": {}
          }
          @messageType == "OrderShipped" => {"status": "shipped", "carrier": this.carrier}
          @messageType == "OrderCancelled" => {}
          _ => deleted()
        }

output:
  elasticsearch:
    urls: ["${ESFERRY_URL:http://localhost:9200}"]
    index: "${ESFERRY_INDEX:orders}"
    repeatable_scripts: true
