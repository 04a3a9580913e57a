# Copies one index in four shares, each in a pod of its own. A pod that is
# restarted goes on from its checkpoint, which the target cluster keeps.
#
#   kubectl create secret generic esferry-copy \
#     --from-literal=ESFERRY_SOURCE_API_KEY=... --from-literal=ESFERRY_TARGET_API_KEY=...
#   kubectl apply -f kubernetes-job.yaml
#
# Delete the Job and apply it again to bring over what has changed since. After
# making the target anew, or to change the number of shares, set another RUN.
apiVersion: v1
kind: ConfigMap
metadata:
  name: esferry-copy
data:
  SOURCE_URL: https://old.example.com:9200
  SOURCE_INDEX: orders
  TARGET_URL: https://new.example.com:9200
  TARGET_INDEX: orders
  CHECKPOINT_INDEX: esferry-checkpoints
  RUN: "1"
  SHARES: "4" # must equal the Job's completions
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: esferry-copy-pipeline
data:
  copy.yaml: |
    input:
      elasticsearch:
        urls: ["${SOURCE_URL:https://old:9200}"]
        api_key: "${ESFERRY_SOURCE_API_KEY:}"
        index: "${SOURCE_INDEX:orders}"
        partition:
          index: ${JOB_COMPLETION_INDEX:0}
          count: ${SHARES:1}
        checkpoint:
          cache: checkpoints
          key: "${TARGET_INDEX:orders}/${RUN:1}/${JOB_COMPLETION_INDEX:0}"
    output:
      elasticsearch:
        urls: ["${TARGET_URL:https://new:9200}"]
        api_key: "${ESFERRY_TARGET_API_KEY:}"
        index: "${TARGET_INDEX:orders}"
        pipeline: _none
        refresh: at_end
    cache_resources:
      - label: checkpoints
        elasticsearch:
          urls: ["${TARGET_URL:https://new:9200}"]
          api_key: "${ESFERRY_TARGET_API_KEY:}"
          index: "${CHECKPOINT_INDEX:esferry-checkpoints}"
---
apiVersion: batch/v1
kind: Job
metadata:
  name: esferry-copy
spec:
  completionMode: Indexed
  completions: 4
  parallelism: 4
  backoffLimitPerIndex: 10
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile: {type: RuntimeDefault}
      initContainers:
        # Creates the target with the source's mappings and settings, and copies no document.
        - name: create-target
          image: &image esferry:latest
          imagePullPolicy: IfNotPresent
          args: [copy, $(SOURCE_URL)/$(SOURCE_INDEX), $(TARGET_URL)/$(TARGET_INDEX), --query, '{"match_none":{}}']
          envFrom: &environment
            - configMapRef: {name: esferry-copy}
            - secretRef: {name: esferry-copy, optional: true}
          resources: &resources
            requests: {cpu: 500m, memory: 256Mi}
            limits: {memory: 512Mi}
          securityContext: &confined
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
      containers:
        - name: copy
          image: *image
          imagePullPolicy: IfNotPresent
          args: [run, /etc/esferry/copy.yaml]
          envFrom: *environment
          resources: *resources
          securityContext: *confined
          volumeMounts:
            - {name: pipeline, mountPath: /etc/esferry, readOnly: true}
      volumes:
        - name: pipeline
          configMap: {name: esferry-copy-pipeline}
