{{- $name := include "gateway.name" . -}}
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "gateway.labels" . | nindent 4 }}
  {{- with .Values.service.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ .Values.service.type }}
  {{- with .Values.service.loadBalancerSourceRanges }}
  loadBalancerSourceRanges: {{- toYaml . | nindent 4 }}
  {{- end }}
  selector: {{- include "gateway.selector" . | nindent 4 }}
  ports:
    - {name: tcp-bootstrap, port: {{ int .Values.service.port }}, targetPort: bootstrap}
    {{- range .Values.brokerIds }}
    {{- $port := include "gateway.brokerPort" (list $ .) }}
    - {name: tcp-broker-{{ int . }}, port: {{ $port }}, targetPort: {{ $port }}}
    {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}-pods
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "gateway.labels" . | nindent 4 }}
    app.kubernetes.io/component: metrics
spec:
  clusterIP: None
  selector: {{- include "gateway.selector" . | nindent 4 }}
  ports:
    - {name: http-metrics, port: 9181, targetPort: probes}
{{- if include "gateway.hasTokens" . }}
---
# This Service is separate from the Kafka clients' Service, so that their load balancer does not expose plain HTTP.
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}-http
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "gateway.labels" . | nindent 4 }}
spec:
  selector: {{- include "gateway.selector" . | nindent 4 }}
  ports:
    - {name: http, port: 9180, targetPort: http}
{{- end }}
