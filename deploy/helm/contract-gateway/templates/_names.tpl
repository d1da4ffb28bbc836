{{/* The name is truncated to leave room for the Services' suffixes, and for the hash in a pod's revision label. */}}
{{- define "gateway.name" -}}
{{- contains "gateway" .Release.Name | ternary .Release.Name (printf "%s-gateway" .Release.Name) | trunc 52 | trimSuffix "-" -}}
{{- end -}}

{{- define "gateway.selector" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "gateway.labels" -}}
{{ include "gateway.selector" . }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ .Chart.Name }}-{{ .Chart.Version }}
{{- end -}}

{{- define "gateway.advertisedHost" -}}
{{- .Values.advertisedHost | default (printf "%s.%s.svc" (include "gateway.name" .) .Release.Namespace) -}}
{{- end -}}
