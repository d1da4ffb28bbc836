{{- include "gateway.check" . -}}
{{- $name := include "gateway.name" . -}}
{{- $tlsSecrets := dict "server" .Values.tls.secret "client-ca" .Values.tls.clientCASecret "kafka" .Values.kafkaTLS.secret "kafka-ca" .Values.kafkaTLS.caSecret -}}
# A StatefulSet, so that a restarted replica gets the same volume, with its copy of the contracts and policy.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "gateway.labels" . | nindent 4 }}
spec:
  replicas: {{ int .Values.replicas }}
  serviceName: {{ $name }}-pods
  podManagementPolicy: Parallel
  minReadySeconds: {{ int .Values.minReadySeconds }}
  selector:
    matchLabels: {{- include "gateway.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (include "gateway.selector" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      annotations: {{- merge (dict "checksum/config" (include "gateway.restartSum" .)) .Values.podAnnotations | toYaml | nindent 8 }}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # The extra 10 seconds are for flushing record counts and telemetry.
      terminationGracePeriodSeconds: {{ add .Values.shutdown.delaySeconds .Values.shutdown.drainSeconds 10 }}
      securityContext: {{- toYaml .Values.podSecurityContext | nindent 8 }}
      {{- range $key, $value := pick .Values "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
      {{- if $value }}
      {{ $key }}: {{- toYaml $value | nindent 8 }}
      {{- end }}
      {{- end }}
      topologySpreadConstraints:
        {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "gateway.selector" $ | nindent 14 }}
        {{- end }}
      containers:
        - name: gateway
          image: "{{ .Values.image.repository }}:{{ .Values.image.tag }}"
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args: [serve, --config, /etc/gateway/gateway.yaml]
          {{- if or .Values.postgres.secret .Values.env }}
          env:
            {{- with .Values.postgres.secret }}
            - name: GATEWAY_REGISTRY
              valueFrom:
                secretKeyRef: {name: {{ quote . }}, key: {{ quote $.Values.postgres.key }}}
            {{- end }}
            {{- with .Values.env }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          {{- end }}
          {{- with .Values.secrets }}
          envFrom:
            {{- range . }}
            - secretRef: {name: {{ quote . }}}
            {{- end }}
          {{- end }}
          # The brokers' ports are listed only in the Service, so that adding a broker does not restart the pods.
          ports:
            - {name: bootstrap, containerPort: 9192}
            - {name: http, containerPort: 9180}
            - {name: probes, containerPort: 9181}
          # Six minutes cover the longest migration of the registry.
          startupProbe:
            httpGet: {path: /healthz, port: probes}
            periodSeconds: 2
            failureThreshold: 180
          readinessProbe:
            httpGet: {path: /readyz, port: probes}
            periodSeconds: 2
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: probes}
            timeoutSeconds: 5
            failureThreshold: 6
          lifecycle:
            preStop:
              sleep: {seconds: {{ int .Values.shutdown.delaySeconds }}}
          resources: {{- include "gateway.resources" . | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/gateway, readOnly: true}
            - {name: data, mountPath: /var/lib/gateway}
            - {name: tmp, mountPath: /tmp}
            {{- range $folder, $secret := $tlsSecrets }}
            {{- if $secret }}
            - {name: tls-{{ $folder }}, mountPath: /etc/gateway-tls/{{ $folder }}, readOnly: true}
            {{- end }}
            {{- end }}
      volumes:
        - name: config
          configMap: {name: {{ $name }}}
        - name: tmp
          emptyDir: {}
        {{- range $folder, $secret := $tlsSecrets }}
        {{- if $secret }}
        - name: tls-{{ $folder }}
          secret:
            secretName: {{ quote $secret }}
            {{- if hasSuffix "-ca" $folder }}
            # Mount only the certificate, because a CA's Secret may also hold its private key.
            items: [{key: ca.crt, path: ca.crt}]
            {{- end }}
        {{- end }}
        {{- end }}
  {{- if not .Values.persistence.enabled }}
        - name: data
          emptyDir: {}
  {{- else }}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.persistence.storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests:
            storage: {{ .Values.persistence.size }}
  {{- end }}
