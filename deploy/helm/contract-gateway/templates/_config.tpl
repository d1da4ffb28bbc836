{{/* Renders gateway.yaml from .Values.config, and sets the keys that must match the pod and its Services. */}}
{{- define "gateway.config" -}}
{{- $v := .Values -}}
{{- $proxy := dict "listen" "0.0.0.0:9192" "routing" $v.routing "advertised_host" (include "gateway.advertisedHost" .) -}}
{{- if eq $v.routing "sni" -}}
  {{- $_ := set $proxy "advertised_port" (int $v.service.port) -}}
{{- end -}}
{{- if $v.tls.secret -}}
  {{- $_ := set $proxy "tls" (dict "cert_file" "/etc/gateway-tls/server/tls.crt" "key_file" "/etc/gateway-tls/server/tls.key") -}}
  {{- if $v.tls.clientCASecret -}}
    {{- $_ := set $proxy.tls "client_ca_file" "/etc/gateway-tls/client-ca/ca.crt" -}}
  {{- end -}}
{{- end -}}

{{- $kafkaTLS := dict -}}
{{- if $v.kafkaTLS.caSecret -}}
  {{- $_ := set $kafkaTLS "ca_file" "/etc/gateway-tls/kafka-ca/ca.crt" -}}
{{- end -}}
{{- if $v.kafkaTLS.secret -}}
  {{- $_ := set $kafkaTLS "cert_file" "/etc/gateway-tls/kafka/tls.crt" -}}
  {{- $_ := set $kafkaTLS "key_file" "/etc/gateway-tls/kafka/tls.key" -}}
{{- end -}}

{{- $own := dict
  "proxy" $proxy
  "http" (dict "listen" (include "gateway.hasTokens" . | empty | ternary "127.0.0.1:9180" "0.0.0.0:9180") "probes" "0.0.0.0:9181")
  "limits" (dict "drain_timeout" (printf "%ds" (int $v.shutdown.drainSeconds)))
  "data" "/var/lib/gateway" -}}
{{- if $kafkaTLS -}}
  {{- $_ := set $own "kafka" (dict "tls" $kafkaTLS) -}}
{{- end -}}
{{- mergeOverwrite (deepCopy $v.config) $own | toYaml -}}
{{- end -}}

{{- define "gateway.hasTokens" -}}
{{- if dig "http" "tokens" list .Values.config }}true{{ end -}}
{{- end -}}

{{/*
A checksum of the settings that the gateway reads only at start-up, and of the names of the
environment variables that gateway.yaml uses. The pods restart when the checksum changes.
Other changes, such as an override, reach running pods without a restart.
*/}}
{{- define "gateway.restartSum" -}}
{{- $text := include "gateway.config" . -}}
{{- $c := fromYaml $text -}}
{{- list $c.kafka $c.proxy $c.limits $c.http.listen (regexFindAll `\$\{\w+` $text -1 | uniq | sortAlpha) | toJson | sha256sum -}}
{{- end -}}

{{/* The port that the gateway binds for a broker. The argument is a list of the root context and the broker's node id. */}}
{{- define "gateway.brokerPort" -}}
{{- add 9193 (mod (last .) (dig "proxy" "port_span" 100 (first .).Values.config)) -}}
{{- end -}}

{{/* Converts a size to bytes. The size may use the gateway's units (512MiB) or those of Kubernetes (1Gi). */}}
{{- define "gateway.bytes" -}}
{{- $units := dict "" 1 "k" 1000 "m" 1000000 "g" 1000000000 "ki" 1024 "mi" 1048576 "gi" 1073741824 -}}
{{- $text := kindIs "string" . | ternary . (int64 .) | toString | lower | nospace | trimSuffix "b" -}}
{{- $number := regexFind `^[0-9]+(\.[0-9]+)?` $text -}}
{{- $unit := get $units (trimPrefix $number $text) -}}
{{- if not (and $number $unit) -}}
  {{- fail (printf "cannot read the size %v: write it like 512MiB in config.limits, and like 1Gi in resources" .) -}}
{{- end -}}
{{- mulf $number $unit | int64 -}}
{{- end -}}

{{/* A pod's memory in MiB: the soft limit that the gateway gives Go's garbage collector, plus 128 MiB of headroom. */}}
{{- define "gateway.mebibytes" -}}
{{- $budget := include "gateway.bytes" (dig "limits" "memory" "512MiB" .Values.config) -}}
{{- $decompressed := include "gateway.bytes" (dig "limits" "max_decompressed" "128MiB" .Values.config) -}}
{{- add (div (add $budget $decompressed) 1048576) 256 128 -}}
{{- end -}}

{{- define "gateway.resources" -}}
{{- $memory := dig "limits" "memory" (printf "%sMi" (include "gateway.mebibytes" .)) .Values.resources -}}
{{- merge (deepCopy .Values.resources) (dict "limits" (dict "memory" $memory) "requests" (dict "memory" $memory)) | toYaml -}}
{{- end -}}
