name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  local-servers:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/actions/setup
      - run: bash .ci/run

  search-servers:
    name: ${{ matrix.name }}
    runs-on: ubuntu-latest
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        include:
          - name: Elasticsearch 7.17
            image: docker.elastic.co/elasticsearch/elasticsearch:7.17.28
            settings: &elasticsearch -e xpack.security.enabled=false -e "ES_JAVA_OPTS=-Xms2g -Xmx2g"
          - name: Elasticsearch 8
            image: docker.elastic.co/elasticsearch/elasticsearch:8.19.0
            settings: *elasticsearch
          - name: Elasticsearch 9
            image: docker.elastic.co/elasticsearch/elasticsearch:9.2.0
            settings: *elasticsearch
          # With ISM and every other plugin of the distribution but security.
          - name: OpenSearch 2 with plugins
            image: opensearchproject/opensearch:2.19.1
            settings: &opensearch -e DISABLE_SECURITY_PLUGIN=true -e DISABLE_INSTALL_DEMO_CONFIG=true -e "OPENSEARCH_JAVA_OPTS=-Xms2g -Xmx2g"
          - name: OpenSearch 3 with plugins
            image: opensearchproject/opensearch:3.5.0
            settings: *opensearch
    services:
      search:
        image: ${{ matrix.image }}
        ports: ["127.0.0.1:9200:9200"]
        options: >-
          ${{ matrix.settings }}
          -e discovery.type=single-node
          -e path.repo=/tmp/snapshots
          -e cluster.routing.allocation.disk.threshold_enabled=false
          --health-cmd "curl --fail --silent localhost:9200/_cluster/health"
          --health-interval 5s --health-retries 40
    env:
      ESFERRY_TEST_URL: http://127.0.0.1:9200
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/actions/setup
      - run: make test

  kurrentdb-and-redis:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    services:
      kurrentdb:
        image: docker.kurrent.io/kurrent-latest/kurrentdb:latest
        ports: ["127.0.0.1:2113:2113"]
        env:
          KURRENTDB_INSECURE: "true"
        options: >-
          --health-cmd "curl --fail --silent localhost:2113/health/live"
          --health-interval 5s --health-retries 40
      redis:
        image: redis:8 # has the JSON module
        ports: ["127.0.0.1:6379:6379"]
        options: --health-cmd "redis-cli ping" --health-interval 2s --health-retries 30
    env:
      ESFERRY_TEST_ESDB_URL: esdb://127.0.0.1:2113?tls=false
      ESFERRY_TEST_REDIS_JSON_URL: redis://127.0.0.1:6379
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/actions/setup
      - run: make test PKG='./tests/events/... ./tests/redis/... ./plugins/...'

  packages:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with: {fetch-depth: 0} # the version comes from the tags
      - uses: ./.github/actions/setup
      - run: make dist
      - run: make image && docker run --rm esferry:latest --version
      - run: docker compose -f deploy/compose.yaml config --quiet
      - uses: actions/upload-artifact@v4
        with: {name: dist, path: dist}
