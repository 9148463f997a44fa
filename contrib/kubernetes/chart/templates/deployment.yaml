{{- $secret := .Values.secret }}
{{- if ne (empty $secret.name) (empty (or $secret.token $secret.ca $secret.cert)) }}
{{- fail "set secret.name together with secret.token, secret.ca or secret.cert" }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
  namespace: {{ .Release.Namespace }}
spec:
  # Two at once could pass the limit on taints between them.
  replicas: 1
  strategy:
    type: Recreate
  selector:
    matchLabels: &labels
      app.kubernetes.io/name: ibherald
      app.kubernetes.io/instance: {{ .Release.Name }}
  template:
    metadata:
      labels: *labels
    spec:
      serviceAccountName: {{ .Release.Name }}
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: controller
          image: {{ printf "%s:%s" (required "set image.repository" .Values.image.repository) (toString (.Values.image.tag | default .Chart.AppVersion)) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            {{- range $tier := list "leaf" "spine" "core" }}
            - {{ printf "--%s-label=%s" $tier (get $.Values.labels $tier) | quote }}
            {{- end }}
            {{- with .Values.taint }}
            {{- if .effect }}
            - --taint={{ .effect }}
            {{- end }}
            - --max-percent={{ .maxPercent }}
            - --taints-per-minute={{ .perMinute }}
            - --grace={{ .graceSeconds }}
            - --resume-after={{ .resumeAfterSeconds }}
            {{- end }}
            {{- if .Values.dryRun }}
            - --dry-run
            {{- end }}
          env:
            - name: IBHERALD_SERVER
              value: {{ join "," .Values.servers | required "set servers, such as {sm1,sm2}" | quote }}
            {{- range $kind := list "token" "ca" "cert" "key" }}
            {{- with get $secret $kind }}
            - name: IBHERALD_{{ upper $kind }}_FILE
              value: {{ printf "/etc/ibherald/%s" . | quote }}
            {{- end }}
            {{- end }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          resources: {{ toJson .Values.resources }}
      {{- with $secret.name }}
          volumeMounts:
            - {name: access, mountPath: /etc/ibherald, readOnly: true}
      volumes:
        - name: access
          secret:
            secretName: {{ quote . }}
      {{- end }}
      # It must be able to run where it can remove its own taint.
      tolerations: {{ append .Values.tolerations (dict "key" "ibherald/fault" "operator" "Exists") | toJson }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      affinity: {{ toJson .Values.affinity }}
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      priorityClassName: {{ quote .Values.priorityClassName }}
