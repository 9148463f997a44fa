# The master and the standbys of each subnet, as HOST or HOST:PORT.
servers: []

# Built from contrib/kubernetes/Containerfile. The tag is the chart's appVersion unless it is set.
image:
  repository: ""
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# A Secret in the release's namespace, and those of its keys that the servers ask for.
secret:
  name: ""
  token: ""
  ca: ""
  cert: ""
  key: ""

# The keys of the labels. An empty one is not set.
labels:
  leaf: ibherald/leaf
  spine: ibherald/spine
  core: ibherald/core

# With an effect, such as NoSchedule, bad nodes are tainted. Only then may it change a node's spec.
taint:
  effect: ""
  maxPercent: 25
  perMinute: 10
  graceSeconds: 60
  resumeAfterSeconds: 300

# It then only writes its log, and may only read.
dryRun: false

resources:
  requests:
    cpu: 50m
    memory: 128Mi
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
