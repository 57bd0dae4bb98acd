# Audits a registry against a cluster's nodes, in four shares. It needs:
#   - an image of loadline (docs/install.md), in the place of LOADLINE_IMAGE;
#   - a claim `audit` that all pods can write to, with nodes.json from `kubectl get nodes -o json`;
#   - if the registry wants a login, a Secret `registry-login` from `kubectl create secret docker-registry`.
# When all have ended: loadline audit --merge /audit/out --out /audit/out
apiVersion: batch/v1
kind: Job
metadata:
  name: loadline-audit
spec:
  completionMode: Indexed
  completions: 4
  parallelism: 4
  backoffLimitPerIndex: 2
  podFailurePolicy:
    rules:
      # Findings would be the same on another try.
      - action: FailIndex
        onExitCodes: { operator: In, values: [1] }
  template:
    spec:
      restartPolicy: Never
      # The image runs as this user, and a new volume belongs to root.
      securityContext: { fsGroup: 65534 }
      containers:
        - name: loadline
          image: LOADLINE_IMAGE
          args:
            - audit
            - docker://registry.example.com
            - --host=/audit/nodes.json
            - --shard=$(JOB_COMPLETION_INDEX)/4
            - --jobs=2
            - --out=/audit/out
            - --cache-dir=/audit/cache
          env:
            - { name: DOCKER_CONFIG, value: /login }
          resources:
            requests: { cpu: "2", memory: 1Gi }
          volumeMounts:
            - { name: audit, mountPath: /audit }
            - { name: login, mountPath: /login }
      volumes:
        - name: audit
          persistentVolumeClaim: { claimName: audit }
        - name: login
          secret:
            secretName: registry-login
            optional: true
            items: [{ key: .dockerconfigjson, path: config.json }]
