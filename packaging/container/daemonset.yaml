# One gctrace on each node, serving metrics for all of the node's processes. Its
# namespace must allow the "privileged" level of Pod Security.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: gctrace
  labels:
    app.kubernetes.io/name: gctrace
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: gctrace
  template:
    metadata:
      labels:
        app.kubernetes.io/name: gctrace
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9464"
    spec:
      hostPID: true
      automountServiceAccountToken: false
      enableServiceLinks: false
      nodeSelector:
        kubernetes.io/os: linux
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions:
                  - {key: kubernetes.io/arch, operator: In, values: [amd64, arm64]}
      tolerations:
        - operator: Exists
          effect: NoSchedule
      containers:
        - name: gctrace
          # Name where you pushed the image, and drop the policy, which keeps a
          # node from pulling a public image of the same name.
          image: gctrace
          imagePullPolicy: Never
          args: ["--quiet", "--listen", ":9464"]
          ports:
            - name: metrics
              containerPort: 9464
          readinessProbe:
            httpGet:
              path: /
              port: metrics
          # With a CPU limit, new processes would wait longer for their probes.
          resources:
            requests:
              cpu: 20m
              memory: 64Mi
            limits:
              # The analysis of one file may take 512 MiB for a moment.
              memory: 768Mi
          securityContext:
            runAsUser: 0
            readOnlyRootFilesystem: true
            # The default profiles forbid reading processes outside the
            # container, and some forbid BPF.
            appArmorProfile:
              type: Unconfined
            seLinuxOptions:
              type: spc_t
            seccompProfile:
              type: Unconfined
            # gctrace.service says what each is for.
            capabilities:
              drop: [ALL]
              add: [BPF, PERFMON, SYS_ADMIN, SYS_PTRACE, DAC_READ_SEARCH,
                    CHECKPOINT_RESTORE, LEASE, SETUID, SETGID]
