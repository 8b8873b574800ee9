# The cause of a finding, as explore.json gives it, and the catalogue's scenario that shows the same. The first row that
# fits counts, and one without a system fits any subject.
- {system: kubeflow, cause: "fault: says failed after new", scenario: lost-status-write}
- {system: kubeflow, cause: "fault: runs twice, deleted-live", scenario: lost-status-write-retry}
- {system: kubeflow, cause: "fault: says failed after SUBMITTED", scenario: stale-driver-cache}
- {system: kubeflow, cause: "fault: says failed after RESUMING", scenario: resume-lost}
- {system: kubeflow, cause: "race: says failed after RESUMING", scenario: resume-lost}
- {system: kubeflow, cause: "race: says failed after new", scenario: edit-during-submit}
- {system: kubeflow, cause: "race: runs twice, deleted-live", scenario: edit-during-submit}
- {system: kubeflow, cause: "while-down: edit is lost", scenario: edit-while-down}
- {system: kubeflow, cause: "fault: edit is lost", scenario: edit-while-down}
- {system: kubeflow, cause: "race: edit is lost", scenario: edit-while-down}
- {system: kubeflow, cause: "stuck in PENDING_RERUN", scenario: lost-rerun-status}
- {system: kubeflow, cause: "stuck in INVALIDATING", scenario: edit-delete-refused}
- {system: kubeflow, cause: "stuck in INVALIDATING with no driver", scenario: edit-delete-refused}
- {system: kubeflow, cause: "stuck in PENDING_RERUN with no driver", scenario: edit-strands-rerun}
- {system: kubeflow, cause: "race: runs twice, after-success", scenario: suspend-after-success}
- {system: kubeflow, cause: "while-down: runs twice, after-success", scenario: suspend-after-success}
- {system: kubeflow, cause: "fault: two live drivers", scenario: schedule-runs-twice}

- {system: apache, cause: "node: says DriverRequested", scenario: disk-pressure-before-start}
- {system: apache, cause: "fault: says failed after new", scenario: apache-lost-reply}

- {system: kyuubi, cause: "fault: driver never starts", scenario: kyuubi-crash}
- {system: kyuubi, cause: "fault: driver is left wedged", scenario: kyuubi-lost-reply}
- {system: kyuubi, cause: "fault: says failed after PENDING", scenario: kyuubi-api-outage}
- {system: kyuubi, cause: "fault: says failed after RUNNING", scenario: kyuubi-api-outage}
- {system: kyuubi, cause: "fault: says succeeded after PENDING", scenario: kyuubi-api-outage}
- {system: kyuubi, cause: "fault: says succeeded after RUNNING", scenario: kyuubi-api-outage}

- {cause: "fault: driver never starts", scenario: crash-after-pod}
- {cause: "fault: driver is left wedged", scenario: crash-after-pod}
- {cause: "fault: two live drivers", scenario: resubmit-duplicate}
- {cause: "fault: executor never starts, source-missing", scenario: executor-claim-lost}
