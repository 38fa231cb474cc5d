# Values for Dagster's Helm chart, 1.13. Apply deploy/cluster first; docs/deployment.md has the steps.

dagster-user-deployments:
  # The code server only lists jobs and watches folders, so its account has no role.
  rbacEnabled: false
  deployments:
    - name: perf-assets
      # The one setting that you must change: the image that you built from deploy/Dockerfile.
      image: &image
        repository: registry.example.com/perf-assets
        tag: "0.1.0"
        pullPolicy: IfNotPresent
      dagsterApiGrpcArgs: [--module-name, perf_assets.definitions]
      port: 3030
      # Otherwise run pods would inherit this pod's account and its small requests.
      includeConfigInLaunchedRuns: {enabled: false}
      envConfigMaps: &settings
        - name: perf-assets-settings
      volumes: &volumes
        - name: data
          persistentVolumeClaim: {claimName: perf-assets-data}
      volumeMounts: &volumeMounts
        - {name: data, mountPath: /data}
      podSecurityContext: &podSecurity
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        fsGroup: 1000
        # By default every pod's start would walk the whole volume.
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      securityContext: &containerSecurity
        allowPrivilegeEscalation: false
        capabilities: {drop: [ALL]}
      resources: &serverResources
        requests: {cpu: 250m, memory: 512Mi}

runLauncher:
  type: K8sRunLauncher
  config:
    k8sRunLauncher:
      imagePullPolicy: IfNotPresent
      envConfigMaps: *settings
      volumes: *volumes
      volumeMounts: *volumeMounts
      securityContext: *containerSecurity
      # For the UI's Materialize button. Named jobs carry their own requests.
      resources:
        requests: {cpu: "2", memory: 4Gi}
      runK8sConfig:
        containerConfig:
          # Here, because envSecrets cannot make a secret optional.
          envFrom:
            - secretRef: {name: perf-assets-secrets, optional: true}
        podSpecConfig:
          serviceAccountName: perf-assets-run
          securityContext: *podSecurity
          # Time for a cancelled benchmark to delete what it created.
          terminationGracePeriodSeconds: 120

dagsterWebserver:
  image: *image
  # The chart's port, 80, needs root.
  service: {port: 3000}
  readinessProbe:
    httpGet: {path: /server_info, port: 3000}
  podSecurityContext: *podSecurity
  securityContext: *containerSecurity
  resources: *serverResources

dagsterDaemon:
  image: *image
  podSecurityContext: *podSecurity
  securityContext: *containerSecurity
  resources: *serverResources
  runCoordinator:
    config:
      queuedRunCoordinator:
        # This is what keeps a benchmark alone where file locks do not cross nodes.
        maxConcurrentRuns: 1
        dequeueIntervalSeconds: 1
  runMonitoring:
    enabled: true
    # The first run on a node waits for a large image.
    startTimeoutSeconds: 900
    pollIntervalSeconds: 30
    freeSlotsAfterRunEndSeconds: 60

global:
  postgresqlSecretName: &postgresqlSecret perf-assets-postgresql
generatePostgresqlPasswordSecret: false
generateCeleryConfigSecret: false
postgresql:
  enabled: true
  existingSecret: *postgresqlSecret
  postgresqlUsername: postgres
  postgresqlDatabase: dagster
  # dagster-postgres installs psycopg2, and SQLAlchemy 2.1 would look for psycopg 3.
  postgresqlScheme: postgresql+psycopg2
  # The subchart prepares its volume with bitnami/minideb:stretch, and Bitnami no longer serves its older images.
  # The database's own image has the same tools.
  volumePermissions:
    image: {registry: docker.io, repository: library/postgres, tag: "14.6", pullPolicy: IfNotPresent}

# deploy/cluster has this account, with a narrower role than the chart's.
rbacEnabled: false
serviceAccount: {create: false, name: perf-assets-launcher}

pythonLogs:
  managedPythonLoggers: [perf_assets]
  pythonLogLevel: INFO

telemetry: {enabled: false}
