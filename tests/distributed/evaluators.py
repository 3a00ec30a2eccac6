"""`evaluators.py PLAN` runs campaigns to their end, and prints all that the servers acknowledged.

Each request goes to any server, and is repeated until one answers it.
"""

import json
import random
import sys
import time
import uuid
from concurrent.futures import ThreadPoolExecutor

import httpx

EVALUATORS_PER_CAMPAIGN = 2
JOBS_PER_LEASE = 5
LEASE_SECONDS = 15


class Evaluator:
    def __init__(self, plan, name, seed):
        self._plan, self._name = plan, name
        self._choose = random.Random(seed).choice
        headers = {"Authorization": f"Bearer {plan['token']}"}
        self._client = httpx.Client(headers=headers, timeout=4, verify=False, trust_env=False)
        self._deadline = time.monotonic() + plan["most_seconds"]
        self.leases, self.results = [], {}

    def run(self):
        while (offer := self._lease())["jobs"]:
            held = {"from": time.time(), "until": offer["expires"], "lease": offer["lease"]}
            self.leases += [held | {"job": job["id"]} for job in offer["jobs"]]
            time.sleep(self._plan["job_seconds"] * len(offer["jobs"]))
            told = {job["id"]: measure(job["point"]) for job in offer["jobs"]}
            results = [{"id": id, "values": {"y": value}} for id, value in told.items()]
            self._post("results", results=results)
            self.results |= told
        return self

    def _lease(self):
        """It has no jobs only once the campaign has finished."""
        request = {"count": JOBS_PER_LEASE, "seconds": LEASE_SECONDS, "on_expiry": "requeue"}
        offer = {"jobs": [], "state": "running"}
        while not offer["jobs"] and offer["state"] == "running":
            offer = self._post("leases", **request, wait=2, request_id=uuid.uuid4().hex)
        return offer

    def _post(self, route, **body):
        while time.monotonic() < self._deadline:
            url = f"{self._choose(self._plan['urls'])}/v1/campaigns/{self._name}/{route}"
            try:
                response = self._client.post(url, json=body)
                if response.status_code != 503:
                    return response.raise_for_status().json()
            except httpx.TransportError:
                pass
            time.sleep(0.2)
        raise TimeoutError(f"{self._name} has not finished.")


def measure(point):
    return -((point["a"] - 0.3) ** 2) - (point["b"] - 0.6) ** 2


def main():
    plan = json.loads(sys.argv[1])
    names = plan["campaigns"] * EVALUATORS_PER_CAMPAIGN
    evaluators = [Evaluator(plan, name, seed) for seed, name in enumerate(names)]
    with ThreadPoolExecutor(len(evaluators)) as pool:
        done = list(pool.map(Evaluator.run, evaluators))
    leases = [lease for one in done for lease in one.leases]
    results = {id: value for one in done for id, value in one.results.items()}
    print(json.dumps({"leases": leases, "results": results}))


if __name__ == "__main__":
    main()
