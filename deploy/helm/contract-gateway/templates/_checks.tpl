{{/* Rejects values with which the chart would install but the gateway would not work. */}}
{{- define "gateway.check" -}}
{{- $v := .Values -}}
{{- if not (and $v.image.repository $v.image.tag) -}}
  {{- fail "set image.repository and image.tag to the image that you built from deploy/Dockerfile" -}}
{{- end -}}
{{- if not $v.config.kafka.brokers -}}
  {{- fail "set config.kafka.brokers to a list of HOST:PORT" -}}
{{- end -}}
{{- if not $v.postgres.secret -}}
  {{- if gt (int $v.replicas) 1 -}}
    {{- fail (printf "%d replicas need PostgreSQL, since with SQLite each would have its own contracts and send its own pages: set postgres.secret to a Secret that holds the database's URL, or replicas to 1" (int $v.replicas)) -}}
  {{- end -}}
  {{- if not $v.persistence.enabled -}}
    {{- fail "without PostgreSQL the contracts are on the pod's volume, and would go with the pod: set persistence.enabled, or postgres.secret" -}}
  {{- end -}}
{{- end -}}
{{- if and $v.tls.clientCASecret (not $v.tls.secret) -}}
  {{- fail "tls.clientCASecret needs the gateway's own certificate: set tls.secret" -}}
{{- end -}}
{{- with dig "limits" "memory" "" $v.resources -}}
  {{- if lt (div (include "gateway.bytes" .) 1048576) (include "gateway.mebibytes" $ | int64) -}}
    {{- fail (printf "resources.limits.memory is under the %sMi that config.limits needs: raise or remove it, or lower config.limits.memory" (include "gateway.mebibytes" $)) -}}
  {{- end -}}
{{- end -}}
{{- include "gateway.checkRouting" . -}}
{{- include "gateway.checkOwnKeys" . -}}
{{- include "gateway.checkSecrets" . -}}
{{- end -}}

{{- define "gateway.checkRouting" -}}
{{- $v := .Values -}}
{{- if and (eq $v.service.type "LoadBalancer") (not $v.advertisedHost) -}}
  {{- fail "clients outside the cluster would be told a name inside it: set advertisedHost to the load balancer's name" -}}
{{- end -}}
{{- if eq $v.routing "sni" -}}
  {{- if not (and $v.tls.secret (contains "{node}" $v.advertisedHost)) -}}
    {{- fail "sni tells brokers apart by the name that a TLS client asks for: set tls.secret, and advertisedHost to a name like b{node}.gateway.example.com" -}}
  {{- end -}}
  {{- if $v.brokerIds -}}
    {{- fail "sni serves every broker on one port: remove brokerIds" -}}
  {{- end -}}
{{- else if not $v.brokerIds -}}
  {{- fail "the Service needs a port for each broker: set brokerIds to their node ids, which kcat -L lists, or routing to sni" -}}
{{- end -}}
{{- $taken := dict -}}
{{- range $v.brokerIds -}}
  {{- $port := include "gateway.brokerPort" (list $ .) -}}
  {{- if hasKey $taken $port -}}
    {{- fail (printf "brokers %d and %d both need port %s: set config.proxy.port_span to a number that does not divide the difference of their ids" (get $taken $port) (int .) $port) -}}
  {{- else if eq (int $port) (int $v.service.port) -}}
    {{- fail (printf "broker %d needs port %s: choose another service.port" (int .) $port) -}}
  {{- end -}}
  {{- $_ := set $taken $port (int .) -}}
{{- end -}}
{{- end -}}

{{- define "gateway.checkOwnKeys" -}}
{{- range $path, $remedy := dict
  "contracts" "publish contracts with gateway apply"
  "data" "use persistence"
  "registry" "use postgres.secret"
  "http.listen" "config.http.tokens opens the port"
  "http.probes" "they are on port 9181"
  "kafka.tls.ca_file" "use kafkaTLS.caSecret"
  "kafka.tls.cert_file" "use kafkaTLS.secret"
  "kafka.tls.key_file" "use kafkaTLS.secret"
  "limits.drain_timeout" "use shutdown.drainSeconds"
  "proxy.listen" "use service.port"
  "proxy.advertised_host" "use advertisedHost"
  "proxy.advertised_port" "clients are told the Service's ports"
  "proxy.routing" "use routing"
  "proxy.tls.cert_file" "use tls.secret"
  "proxy.tls.key_file" "use tls.secret"
  "proxy.tls.client_ca_file" "use tls.clientCASecret" -}}
  {{- $found := $.Values.config -}}
  {{- range splitList "." $path -}}
    {{- $found = and (kindIs "map" $found) (get $found .) -}}
  {{- end -}}
  {{- if $found -}}
    {{- fail (printf "remove config.%s, which the chart decides: %s" $path $remedy) -}}
  {{- end -}}
{{- end -}}
{{- end -}}

{{- define "gateway.checkSecrets" -}}
{{- $c := .Values.config -}}
{{- $secrets := dict "kafka.sasl.password" (dig "kafka" "sasl" "password" "" $c) -}}
{{- range $i, $token := dig "http" "tokens" list $c -}}
  {{- $_ := set $secrets (printf "http.tokens[%d].token" $i) $token.token -}}
{{- end -}}
{{- range $owner, $routes := $c.owners -}}
  {{- range $i, $route := $routes -}}
    {{- range $key, $value := pick $route "pagerduty" "slack" "teams" "secret" -}}
      {{- $_ := set $secrets (printf "owners.%s[%d].%s" $owner $i $key) $value -}}
    {{- end -}}
    {{- /* The URL of any other kind of route is a secret only if it contains a password. */ -}}
    {{- range $key, $value := omit $route "pagerduty" "slack" "teams" "secret" -}}
      {{- with regexFind `://[^/@"]*:[^/@"]+@` (toJson $value) -}}
        {{- $_ := set $secrets (printf "owners.%s[%d].%s" $owner $i $key) (regexReplaceAll `^://[^:]*:` . "") -}}
      {{- end -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- range $path, $value := $secrets -}}
  {{- if and $value (or (not (contains "${" (toString $value))) (regexMatch `\$\{\w+:-[^}]` (toString $value))) -}}
    {{- fail (printf "config.%s would be readable in a ConfigMap: write it as ${NAME}, and list a Secret with the key NAME under secrets" $path) -}}
  {{- end -}}
{{- end -}}
{{- end -}}
