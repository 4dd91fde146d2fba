# One sweep on a Ray cluster of its own, for KubeRay 1.6 or later. Replace the REPLACE-ME values,
# then run `kubectl apply -f jobs/launch/rayjob.yaml`. docs/launch.md has the steps.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: specsweep
spec:
  # The pods' disks go with them, so the results must be on S3.
  entrypoint: >-
    specsweep run /home/ray/specsweep/jobs/quickstart.yaml --out s3://REPLACE-ME/quickstart
  backoffLimit: 2 # a retry gets a new cluster and does only the missing runs
  shutdownAfterJobFinishes: true
  ttlSecondsAfterFinished: 300
  rayClusterSpec:
    rayVersion: "2.61.0"
    authOptions:
      mode: token # KubeRay keeps a random token in a Secret and gives it to every pod
    enableInTreeAutoscaling: true
    autoscalerOptions:
      idleTimeoutSeconds: 120
    headGroupSpec:
      serviceType: ClusterIP
      rayStartParams:
        num-cpus: "0" # keeps runs away from the driver
        disable-usage-stats: "true"
      template:
        spec:
          containers:
            - name: head
              image: &image REPLACE-ME/specsweep:0.1.0
              envFrom: # only the driver reads and writes results
                - secretRef:
                    name: specsweep-s3
              resources:
                requests: {cpu: "2", memory: 8Gi}
                limits: {cpu: "2", memory: 8Gi}
    workerGroupSpecs:
      - groupName: cpu
        replicas: 1
        minReplicas: 0
        maxReplicas: 8
        rayStartParams: {}
        template:
          spec:
            containers:
              - name: worker
                image: *image
                resources: # KubeRay tells Ray these limits
                  requests: {cpu: "8", memory: 16Gi}
                  limits: {cpu: "8", memory: 16Gi}
