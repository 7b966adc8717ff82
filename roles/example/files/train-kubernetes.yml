---
# Distributed training on Kubernetes that survives the loss of a pod. In this folder:
#   kubectl create configmap train --from-file=train.py
#   kubectl apply -f train-kubernetes.yml
#   kubectl logs -f -l batch.kubernetes.io/job-completion-index=0
# For more nodes, change completions, parallelism and --nnodes together.
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: train}
spec:
  accessModes: [ReadWriteMany]
  resources: {requests: {storage: 100Gi}}
---
# It gives the first pod the name train-0.train.
apiVersion: v1
kind: Service
metadata: {name: train}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {batch.kubernetes.io/job-name: train}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: train
  # With Kueue, this label makes the job wait until all its pods fit.
  labels: {kueue.x-k8s.io/queue-name: default}
spec:
  completionMode: Indexed
  completions: 2
  parallelism: 2
  # When one pod fails, the others follow it, and all start again. The limit keeps a bug from looping for ever.
  backoffLimitPerIndex: 5
  maxFailedIndexes: 0
  template:
    spec:
      subdomain: train
      restartPolicy: Never
      containers:
        - name: train
          image: nvcr.io/nvidia/pytorch:25.10-py3
          command:
            - torchrun
            - --nnodes=2
            - --nproc-per-node=8
            - --node-rank=$(JOB_COMPLETION_INDEX)
            - --master-addr=train-0.train
            - /code/train.py
            - --checkpoints=/checkpoints
          resources:
            # On nodes without RDMA adapters, take rdma/fabric out.
            limits: {nvidia.com/gpu: 8, rdma/fabric: 1}
          securityContext: {capabilities: {add: [IPC_LOCK]}}
          volumeMounts:
            - {name: code, mountPath: /code}
            - {name: checkpoints, mountPath: /checkpoints}
            - {name: shared-memory, mountPath: /dev/shm}
      volumes:
        - {name: code, configMap: {name: train}}
        - {name: checkpoints, persistentVolumeClaim: {claimName: train}}
        - {name: shared-memory, emptyDir: {medium: Memory}}
