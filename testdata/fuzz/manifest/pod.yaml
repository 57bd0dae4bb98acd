kind: ConfigMap
metadata: {name: m}
data: {A: "/app", start: "#!/bin/sh\nexec /app\n"}
---
kind: Deployment
metadata: {name: d, namespace: n}
spec:
  template:
    spec:
      securityContext: {runAsNonRoot: true, fsGroup: 3}
      nodeSelector: {kubernetes.io/arch: amd64}
      volumes: [{name: v, configMap: {name: m, defaultMode: 0755}}, {name: e, emptyDir: {}}]
      containers:
        - &c
          name: c
          image: app:1
          command: ["$(A)", "$$(B)"]
          workingDir: /w
          envFrom: [{configMapRef: {name: m}}]
          env: [{name: B, value: "$(A):$(C"}]
          volumeMounts: [{name: v, mountPath: /s, subPath: start}, {name: e, mountPath: /tmp}]
          livenessProbe: {exec: {command: [/s]}}
        - {<<: *c, name: other}
