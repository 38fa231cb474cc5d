"""The ten analyses as loops over lists of rows, written from their definitions in the manual.

Rows are flat dictionaries, with `cpu` and `memory`. Each function gives {key columns: value columns}.
"""

import math
from bisect import bisect_right
from collections import Counter, defaultdict
from fractions import Fraction
from itertools import pairwise

SUBMIT, ENABLE, SCHEDULE, FINISH, UPDATE_RUNNING = 0, 2, 3, 6, 10
ENDS = {4: "EVICT", 5: "FAIL", 6: "FINISH", 7: "KILL", 8: "LOST"}
OPENS, HOUR, AFTER = 600 * 10**6, 3600 * 10**6, 2**63 - 1


def grouped(rows, *names):
    groups = defaultdict(list)
    for row in rows:
        groups[tuple(row[name] for name in names)].append(row)
    return groups


def order(event):
    names = ("time", "type", "machine_id", "cpu", "memory", "priority", "scheduling_class", "alloc_collection_id")
    return [-1 if event[name] is None else event[name] for name in names]


def tier(priority):
    if priority is None:
        return None
    return "free" if priority < 100 else "batch" if priority < 116 else "mid" if priority < 120 else "production"


def only(history, *types):
    return [event for event in history if event["type"] in types]


def bounds(edges, value):
    bucket = bisect_right(edges, value)
    return bucket, [0, *edges][bucket], [*edges, None][bucket]


def add(totals, key, **amounts):
    for name, amount in amounts.items():
        totals.setdefault(key, Counter())[name] += amount


class Reference:
    def __init__(self, tables, edges):
        self.events, self.usage = tables["instance_events"], tables["instance_usage"]
        self.job_events = [event for event in tables["collection_events"] if event["collection_type"] != 1]
        self.tables, self.edges = tables, edges
        self.closes = max(event["time"] for event in self.events if event["time"] != AFTER)
        instances = grouped(self.events, "collection_id", "instance_index").values()
        self.instances = [sorted(history, key=order) for history in instances]
        self.tasks = [history for history in self.instances if history[0]["collection_type"] != 1]

    def cut(self, time):
        return max(OPENS, min(time, self.closes))

    def attempts(self):
        for history in self.tasks:
            number, ready = 0, None
            for position, event in enumerate(history):
                if event["type"] in (SUBMIT, ENABLE):
                    ready = event["time"]
                if event["type"] == SCHEDULE:
                    after = only(history[position + 1 :], SCHEDULE, *ENDS)
                    end = after[0] if after else {"time": self.closes, "type": None}
                    number += 1
                    duration = self.cut(end["time"]) - self.cut(event["time"])
                    outcome = ENDS.get(end["type"], "NONE")
                    yield event | {"attempt": number, "ready": ready, "duration_us": duration, "outcome": outcome}
                    ready = None

    def attempt_outcomes(self):
        totals = {}
        for a in self.attempts():
            hours = a["duration_us"] / HOUR
            key = a["priority"], tier(a["priority"]), a["scheduling_class"], a["outcome"]
            add(totals, key, attempts=1, task_hours=hours)
            add(totals, key, cpu_hours=hours * (a["cpu"] or 0), memory_hours=hours * (a["memory"] or 0))
        return totals

    def outcomes_by_duration(self):
        totals = {}
        for a in self.attempts():
            bucket = bounds(self.edges["attempt_duration"], a["duration_us"] / 1e6)
            add(totals, (tier(a["priority"]), a["time"] == 0, *bucket, a["outcome"]), attempts=1)
        return totals

    def task_retries(self):
        totals = {}
        for steps in filter(None, (only(history, SUBMIT, SCHEDULE, *ENDS) for history in self.tasks)):
            ends = [ENDS[event["type"]] for event in only(steps, *ENDS)]
            for kind in ("ANY", "EVICT", "FAIL", "FINISH", "KILL"):
                times = len(ends) if kind == "ANY" else ends.count(kind)
                add(totals, (kind, times, ["NONE", *ends][-1], ENDS.get(steps[-1]["type"], "NONE")), tasks=1)
        return totals

    def task_slowdown(self):
        found = defaultdict(list)
        for steps in filter(None, (only(history, SUBMIT, SCHEDULE, *ENDS) for history in self.tasks)):
            first, last = steps[0], steps[-1]
            if first["type"] == SUBMIT and first["time"] > 0 and last["type"] == FINISH and last["time"] != AFTER:
                final = last["time"] - only(steps, SUBMIT)[-1]["time"]
                response = sum(b["time"] - a["time"] for a, b in pairwise(steps) if a["type"] not in ENDS)
                if final:
                    found[first["priority"], tier(first["priority"])].append((response, final))
        return {
            key: {
                "tasks": len(times),
                "mean_slowdown": sum(response / final for response, final in times) / len(times),
                "slowed_tasks": sum(response > final for response, final in times),
                "mean_response_s": sum(response for response, _ in times) / len(times) / 1e6,
                "mean_last_response_s": sum(final for _, final in times) / len(times) / 1e6,
            }
            for key, times in found.items()
        }

    def scheduling_delay(self):
        attempts = list(self.attempts())
        waits = [
            ("retry" if a["attempt"] > 1 else "first attempt", a["priority"], a["ready"], a["time"]) for a in attempts
        ]
        jobs = grouped(self.job_events, "collection_id")
        for job, own in grouped(attempts, "collection_id").items():
            if ready := only(jobs[job], ENABLE) or only(jobs[job], SUBMIT):
                priority = max((a["priority"] for a in own if a["priority"] is not None), default=None)
                waits.append(("job", priority, min(e["time"] for e in ready), min(a["time"] for a in own)))
        totals = {}
        for unit, priority, ready, start in waits:
            if ready and ready <= start < AFTER:
                add(totals, (unit, tier(priority), *bounds(self.edges["delay"], (start - ready) / 1e6)), waits=1)
        for key, values in totals.items():
            alike = {other[2]: counts["waits"] for other, counts in totals.items() if other[:2] == key[:2]}
            values["cumulative_share"] = sum(n for bucket, n in alike.items() if bucket <= key[2]) / sum(alike.values())
        return totals

    def arrivals(self):
        def hours(events):
            return Counter(event["time"] // HOUR for event in events if event["time"] != AFTER)

        submits = [only(history, SUBMIT) for history in self.tasks]
        jobs, new = hours(only(self.job_events, SUBMIT)), hours(own[0] for own in submits if own)
        again = hours(event for own in submits for event in own[1:])
        last_of_jobs, last_of_tasks = max(hours(self.tables["collection_events"])), self.closes // HOUR
        return {
            (hour,): {
                "jobs": jobs[hour] if hour <= last_of_jobs else None,
                "new_tasks": new[hour] if hour <= last_of_tasks else None,
                "resubmitted_tasks": again[hour] if hour <= last_of_tasks else None,
            }
            for hour in range(max(last_of_jobs, last_of_tasks) + 1)
        }

    def job_outcomes(self):
        totals = {}
        for (job,), events in grouped(only(self.job_events, SUBMIT, SCHEDULE, *ENDS), "collection_id").items():
            last = max(events, key=lambda event: (event["time"], event["type"]))
            outcome, values = ENDS.get(last["type"], "NONE"), {}
            tasks = [h for h in self.tasks if h[0]["collection_id"] == job and only(h, SUBMIT, SCHEDULE, *ENDS)]
            placed = [only(history, SCHEDULE) for history in tasks if only(history, SCHEDULE)]
            machines = {event["machine_id"] for own in placed for event in own if (event["machine_id"] or 0) > 0}
            if tasks:
                values["tasks"] = bounds(self.edges["job_size"], len(tasks))
            if outcome != "NONE" and last["time"] != AFTER and (starts := only(events, SCHEDULE)):
                duration = max(last["time"], OPENS) - max(min(event["time"] for event in starts), OPENS)
                values["duration_s"] = bounds(self.edges["job_duration"], duration / 1e6)
            if len(placed) > 1 and machines:
                values["machines_per_task"] = bounds(self.edges["job_spread"], len(machines) / len(placed))
            for measure, bucket in values.items():
                add(totals, (measure, *bucket, outcome), jobs=1)
        for key, counts in totals.items():
            counts["share"] = counts["jobs"] / sum(c["jobs"] for other, c in totals.items() if other[:2] == key[:2])
        return totals

    def used(self, window, resource):
        return (window[resource] or 0) * (self.cut(window["end_time"]) - self.cut(window["start_time"]))

    def job_consumption(self):
        jobs = grouped([window for window in self.usage if window["collection_type"] != 1], "collection_id")
        totals = {}
        for resource in ("cpu", "memory") if jobs else ():
            hours = [sum(self.used(window, resource) for window in own) / HOUR for own in jobs.values()]
            for top_share in {*self.edges["top_jobs"], 1}:
                top = sorted(hours, reverse=True)[: math.ceil(Fraction(str(top_share)) * len(hours))]
                share = sum(top) / sum(hours) if sum(hours) else None
                totals[resource, top_share] = {
                    "jobs": len(top),
                    "hours": sum(top),
                    "share": share,
                    "least_hours": top[-1],
                }
        return totals

    def hourly_load(self):
        allocations = []
        for history in self.instances:
            steps = [*only(history, SCHEDULE, UPDATE_RUNNING, *ENDS), {"time": self.closes}]
            for event, after in pairwise(steps):
                if event["type"] not in ENDS and not event["alloc_collection_id"]:
                    allocations.append(event | {"from": self.cut(event["time"]), "to": self.cut(after["time"])})
        placed = [e for e in self.events if not e["alloc_collection_id"] and (e["machine_id"] or 0) > 0]
        events = grouped(placed, "collection_id", "instance_index", "machine_id")
        windows = []
        for w in self.usage:
            if not w["alloc_collection_id"] and w["start_time"] < self.closes and w["end_time"] > OPENS:
                own = events[w["collection_id"], w["instance_index"], w["machine_id"]]
                priority = max((e["priority"] for e in own if e["priority"] is not None), default=None)
                windows.append(
                    w | {"priority": priority, "from": self.cut(w["start_time"]), "to": self.cut(w["end_time"])}
                )
        machines = grouped(self.tables["machine_events"], "machine_id").values()
        capacity = {r: sum(max(event[r] or 0 for event in own) for own in machines) for r in ("cpu", "memory")}

        totals = {}
        first_hour = min((span["from"] for span in allocations), default=AFTER) // HOUR
        for measure, spans, hours in (
            ("allocation", allocations, range(first_hour, self.closes // HOUR + 1)),
            ("usage", windows, {window["from"] // HOUR for window in windows}),
        ):
            for hour in hours:
                start, end = self.cut(hour * HOUR), self.cut((hour + 1) * HOUR)
                if measure == "usage":
                    start, end = max(start, min(w["from"] for w in spans)), min(end, max(w["to"] for w in spans))
                for span in spans if end > start else ():
                    part = max(0, min(end, span["to"]) - max(start, span["from"])) / (end - start)
                    key = measure, hour, tier(span["priority"])
                    for resource in ("cpu", "memory"):
                        amount = part * (span[resource] or 0)
                        add(totals, key, **{resource: amount, f"{resource}_share": amount / capacity[resource]})
                    totals[key]["covered_s"] = (end - start) / 1e6
        return totals

    def machine_shapes(self):
        totals = {}
        last = max(event["time"] for event in self.tables["machine_events"])
        for events in grouped(self.tables["machine_events"], "machine_id").values():
            known = [(e["time"], e["cpu"], e["memory"]) for e in events if e["cpu"] and e["memory"]]
            shape = max(known)[1:] if known else (None, None)
            moves = sorted(only(events, 1, 2), key=lambda event: (event["time"], -event["type"]))
            absences = [b["time"] - a["time"] for a, b in pairwise(moves) if (a["type"], b["type"]) == (2, 1)]
            add(totals, shape, machines=1, absences=len(absences), never_returned=moves[-1]["type"] == 2)
            add(
                totals,
                shape,
                away_hours=sum(absences) / HOUR,
                machine_hours=(last - min(e["time"] for e in events)) / HOUR,
            )
        for counts in totals.values():
            counts["away_share"] = counts["away_hours"] / counts["machine_hours"] if counts["machine_hours"] else None
        return totals
