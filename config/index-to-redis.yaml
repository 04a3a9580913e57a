# Caches each order as a Redis hash for a day. Nested fields get dotted names.
input:
  elasticsearch:
    urls: ["${ESFERRY_URL:http://localhost:9200}"]
    index: "${ESFERRY_INDEX:orders}"

output:
  redis:
    url: "${ESFERRY_REDIS_URL:redis://localhost:6379}"
    command: hset
    key: order:${! @_id }
    replace: true
    ttl: 24h
