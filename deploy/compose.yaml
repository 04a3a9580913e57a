# EventStoreDB -> esferry -> Elasticsearch, with Kibana. It is for trying out:
# nothing has a password, and so every port is bound to loopback.
#
#   docker compose -f deploy/compose.yaml up --build
#
# Add events at http://localhost:2113, and find them in the data stream "events"
# at http://localhost:5601. Metrics are at http://localhost:4195/metrics.
name: esferry

services:
  eventstore:
    image: docker.io/eventstore/eventstore:24.10
    environment:
      EVENTSTORE_INSECURE: "true"
      EVENTSTORE_ENABLE_ATOM_PUB_OVER_HTTP: "true" # for the stream browser
    ports: ["127.0.0.1:2113:2113"]
    volumes: ["eventstore:/var/lib/eventstore"]
    healthcheck:
      test: [CMD, curl, --fail, --silent, "http://localhost:2113/health/live"]
      interval: 5s
      retries: 30

  elasticsearch:
    image: docker.elastic.co/elasticsearch/elasticsearch:8.19.0
    environment:
      discovery.type: single-node
      xpack.security.enabled: "false"
      ES_JAVA_OPTS: -Xms1g -Xmx1g
    ports: ["127.0.0.1:9200:9200"]
    volumes: ["elasticsearch:/usr/share/elasticsearch/data"]
    healthcheck:
      test: [CMD, curl, --fail, --silent, "http://localhost:9200/_cluster/health?wait_for_status=yellow"]
      interval: 5s
      retries: 30

  kibana:
    image: docker.elastic.co/kibana/kibana:8.19.0
    environment:
      ELASTICSEARCH_HOSTS: http://elasticsearch:9200
    ports: ["127.0.0.1:5601:5601"]
    depends_on:
      elasticsearch: {condition: service_healthy}

  esferry:
    build: ..
    image: esferry:latest
    command:
      - run
      - --set=http.address=0.0.0.0:4195
      - --set=output.elasticsearch.data_stream.template.replicas=0
      - /etc/esferry/pipeline.yaml
    environment:
      ESFERRY_ESDB_URL: esdb://eventstore:2113?tls=false
      ESFERRY_URL: http://elasticsearch:9200
    ports: ["127.0.0.1:4195:4195"]
    volumes:
      - ../config/eventstore-producer.yaml:/etc/esferry/pipeline.yaml:ro
      - checkpoints:/data
    depends_on:
      eventstore: {condition: service_healthy}
      elasticsearch: {condition: service_healthy}
    restart: unless-stopped
    stop_grace_period: 45s

volumes:
  eventstore:
  elasticsearch:
  checkpoints:
