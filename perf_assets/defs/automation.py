"""Keeps the assets that follow their inputs up to date while the UI runs."""

import dagster as dg

_Condition = dg.AutomationCondition

# Unlike `eager()`, it is not held up by an input that is missing or failed, such as one bad cell among many.
_changed = _Condition.any_deps_match(_Condition.data_version_changed()) | _Condition.code_version_changed()
FOLLOW_INPUTS = (
    _changed.since(_Condition.newly_requested() | _Condition.newly_updated())
    & ~_Condition.any_deps_in_progress()
    & ~_Condition.in_progress()
).with_label("follow_inputs")

definitions = dg.Definitions(
    sensors=[
        dg.AutomationConditionSensorDefinition(
            "follow_inputs",
            target=dg.AssetSelection.all(),
            default_status=dg.DefaultSensorStatus.RUNNING,
            minimum_interval_seconds=10,
            description="Materialises charts, shifts and the report when their inputs change.",
        )
    ]
)
