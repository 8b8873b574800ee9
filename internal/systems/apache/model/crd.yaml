# The part of spark.apache.org/v1 SparkApplication that sparkgap needs. It is not the Apache operator's own
# definition: never install it where that operator runs.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: sparkapplications.spark.apache.org
spec:
  group: spark.apache.org
  scope: Namespaced
  names:
    kind: SparkApplication
    plural: sparkapplications
    singular: sparkapplication
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: State, type: string, jsonPath: .status.currentState.currentStateSummary}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              required: [runtimeVersions]
              properties:
                runtimeVersions:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  required: [sparkVersion]
                  properties:
                    sparkVersion: {type: string}
                sparkConf:
                  type: object
                  additionalProperties: {type: string}
                applicationTolerations:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    resourceRetainPolicy: {type: string, enum: [Never, OnFailure, Always]}
                    restartConfig:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      properties:
                        restartPolicy: {type: string, enum: [Never, OnFailure, OnInfrastructureFailure, Always]}
                    applicationTimeoutConfig:
                      type: object
                      additionalProperties: {type: integer}
            status:
              type: object
              properties:
                currentState: &state
                  type: object
                  properties:
                    currentStateSummary:
                      type: string
                      enum:
                        - Submitted
                        - ScheduledToRestart
                        - DriverRequested
                        - DriverStarted
                        - DriverReady
                        - InitializedBelowThresholdExecutors
                        - RunningHealthy
                        - RunningWithPartialCapacity
                        - RunningWithBelowThresholdExecutors
                        - DriverStartTimedOut
                        - ExecutorsStartTimedOut
                        - DriverReadyTimedOut
                        - Succeeded
                        - Failed
                        - SchedulingFailure
                        - DriverEvicted
                        - ResourceReleased
                        - TerminatedWithoutReleaseResources
                    lastTransitionTime: {type: string}
                    message: {type: string}
                    lastObservedDriverStatus:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                stateTransitionHistory: &history
                  type: object
                  additionalProperties: *state
                currentAttemptSummary: &attempt
                  type: object
                  properties:
                    attemptInfo:
                      type: object
                      properties:
                        id: {type: integer}
                        restartCounter: {type: integer}
                    stateTransitionHistory: *history
                previousAttemptSummary: *attempt
