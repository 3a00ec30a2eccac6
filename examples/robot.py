"""How a robot takes part in a campaign, with nothing but the standard library.

    EVOHEDRA_TOKEN=... python robot.py http://127.0.0.1:8000 hcn

Replace `measure` with the calls to your instrument.
"""

import json
import os
import sys
import time
import urllib.error
import urllib.parse
import urllib.request
import uuid

from simulator import measure


def post(url, body):
    """Tries until the server answers. Both of our requests are safe to repeat."""
    headers = {
        "Authorization": f"Bearer {os.environ['EVOHEDRA_TOKEN']}",
        "Content-Type": "application/json",
    }
    while True:
        try:
            with urllib.request.urlopen(
                urllib.request.Request(url, json.dumps(body).encode(), headers), timeout=90
            ) as answer:
                return json.load(answer)
        except urllib.error.HTTPError as error:
            if error.code == 409:  # Another result was there first. Ours is on record too.
                return json.load(error)
            if error.code < 500:
                sys.exit(f"{error.code}: {error.read().decode()}\nNot accepted: {body}")
        except OSError:
            pass
        print("The server is away. Trying again.", file=sys.stderr)
        time.sleep(5)


def main(server, campaign):
    base = f"{server}/v1/campaigns/{urllib.parse.quote(campaign)}"
    while True:
        # If this lease runs out, its jobs wait for a person: the reagent may have been used.
        request = {"count": 6, "seconds": 4 * 3600, "request_id": uuid.uuid4().hex, "wait": 30}
        offer = post(f"{base}/leases", request)
        if offer["state"] in ("finished", "cancelled"):
            return
        for job in offer["jobs"]:
            try:
                outcome = {"values": measure(job["point"])}
            except (OSError, RuntimeError) as fault:
                outcome = {"error": repr(fault)}
            post(
                f"{base}/results",
                {"results": [{"id": job["id"], "lease": offer["lease"], **outcome}]},
            )
            print(job["id"], outcome)


if __name__ == "__main__":
    main(*sys.argv[1:])
