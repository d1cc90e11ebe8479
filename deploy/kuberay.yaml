# Needs Kubernetes 1.29 and KubeRay 1.6 or newer, the image in a registry, and two secrets: see docs/deploy.md.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: obn-state
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 50Gi}
---
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: obn
spec:
  rayVersion: "2.61.0"
  authOptions:
    mode: token
    secretName: obn-ray
  enableInTreeAutoscaling: true
  autoscalerOptions:
    version: v2
    idleTimeoutSeconds: 300
  headGroupSpec:
    rayStartParams:
      num-cpus: "0"
    template:
      spec:
        securityContext: {runAsNonRoot: true, runAsUser: 10001, fsGroup: 10001}
        # A driver finds its node by looking for Ray's processes.
        shareProcessNamespace: true
        containers:
          # KubeRay adds this container's command and probes.
          - name: ray-head
            image: obn-dist
            ports:
              - {name: gcs-server, containerPort: 6379}
            resources:
              requests: {cpu: "1", memory: 4Gi}
              limits: {cpu: "1", memory: 4Gi}
            volumeMounts:
              - {name: ray-sockets, mountPath: /tmp/ray}
        # A driver needs a Ray node on its own machine, so the service shares the head's pod. KubeRay never restarts
        # a container there, and watches only Ray's. A sidecar is restarted by the kubelet all the same.
        initContainers:
          - name: service
            image: obn-dist
            restartPolicy: Always
            command:
              - sh
              - -c
              - >-
                until ray health-check --address "$POD_IP:6379"; do sleep 1; done;
                touch /state/users.toml;
                exec obn serve --address "$POD_IP:6379" --listen 0.0.0.0:50051 --state /state/obn
                --tls-cert /run/secrets/obn/tls.crt --tls-key /run/secrets/obn/tls.key
                --token-file /run/secrets/obn/obn_token --users /state/users.toml
            env:
              - name: POD_IP
                valueFrom:
                  fieldRef: {fieldPath: status.podIP}
              - {name: RAY_AUTH_MODE, value: token}
              - name: RAY_AUTH_TOKEN
                valueFrom:
                  secretKeyRef: {name: obn-ray, key: auth_token}
            ports:
              - {name: grpc, containerPort: 50051}
            # The kubelet's own gRPC probe does not speak TLS. A startup probe would keep Ray's container from starting.
            livenessProbe:
              tcpSocket: {port: grpc}
              initialDelaySeconds: 300
              periodSeconds: 20
            readinessProbe:
              tcpSocket: {port: grpc}
            resources:
              requests: {cpu: "2", memory: 8Gi}
              limits: {cpu: "2", memory: 8Gi}
            volumeMounts:
              - {name: ray-sockets, mountPath: /tmp/ray}
              - {name: state, mountPath: /state}
              - {name: secrets, mountPath: /run/secrets/obn, readOnly: true}
        volumes:
          - name: ray-sockets
            emptyDir: {}
          - name: state
            persistentVolumeClaim: {claimName: obn-state}
          - name: secrets
            secret: {secretName: obn-service, defaultMode: 0440}
  workerGroupSpecs:
    - groupName: workers
      replicas: 1
      # One warm worker answers small jobs at once.
      minReplicas: 1
      maxReplicas: 50
      rayStartParams: {}
      template:
        spec:
          securityContext: {runAsNonRoot: true, runAsUser: 10001}
          containers:
            - name: ray-worker
              image: obn-dist
              resources:
                requests: {cpu: "8", memory: 8Gi}
                limits: {cpu: "8", memory: 8Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: obn
spec:
  selector: {ray.io/cluster: obn, ray.io/node-type: head}
  ports:
    - {name: grpc, port: 50051, targetPort: grpc}
---
# Ray's own traffic is not encrypted, so other pods may reach only the service's port.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: obn
spec:
  podSelector:
    matchLabels: {ray.io/cluster: obn}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {ray.io/cluster: obn}
    - ports:
        - {port: 50051, protocol: TCP}
