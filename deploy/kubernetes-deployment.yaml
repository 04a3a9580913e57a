# Replicates every event of EventStoreDB into a data stream. The target cluster
# keeps the checkpoint, so the pod needs no disk.
#
#   kubectl create secret generic esferry-events \
#     --from-literal=ESFERRY_ESDB_URL=esdb://user:password@eventstore:2113 \
#     --from-literal=ESFERRY_URL=https://elasticsearch:9200 --from-literal=ESFERRY_API_KEY=...
#   kubectl apply -f kubernetes-deployment.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  name: esferry-events-pipeline
data:
  events.yaml: |
    http:
      address: "${ESFERRY_HTTP_ADDRESS:0.0.0.0:4195}"
    logger:
      format: json
    input:
      eventstore:
        connection_string: "${ESFERRY_ESDB_URL:esdb://eventstore:2113}"
        format: document
        checkpoint: {cache: checkpoints, key: "${ESFERRY_INDEX:events}"}
    output:
      elasticsearch:
        urls: ["${ESFERRY_URL:https://elasticsearch:9200}"]
        api_key: "${ESFERRY_API_KEY:}"
        index: "${ESFERRY_INDEX:events}"
        data_stream: {enabled: true}
    cache_resources:
      - label: checkpoints
        elasticsearch:
          urls: ["${ESFERRY_URL:https://elasticsearch:9200}"]
          api_key: "${ESFERRY_API_KEY:}"
          index: "${ESFERRY_CHECKPOINT_INDEX:esferry-checkpoints}"
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: esferry-events
spec:
  # A checkpoint serves one process at a time.
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {app.kubernetes.io/name: esferry-events}
  template:
    metadata:
      labels: {app.kubernetes.io/name: esferry-events}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "4195"
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # 20 s for the writes in progress, and 10 s for the last checkpoint.
      terminationGracePeriodSeconds: 45
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: esferry
          image: esferry:latest
          imagePullPolicy: IfNotPresent
          args: [run, /etc/esferry/events.yaml]
          envFrom:
            - secretRef: {name: esferry-events}
          ports:
            - {name: http, containerPort: 4195}
          # An outage makes the pod unready, but is no reason to restart it.
          livenessProbe:
            httpGet: {path: /ping, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /ready, port: http}
            timeoutSeconds: 10
          resources:
            requests: {cpu: 250m, memory: 256Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: pipeline, mountPath: /etc/esferry, readOnly: true}
      volumes:
        - name: pipeline
          configMap: {name: esferry-events-pipeline}
