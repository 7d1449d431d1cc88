"""Opens a request, calls tools, waits on a hold and resumes it, with the standard library alone.

    INTERLOCK_URL=http://127.0.0.1:7411 INTERLOCK_SECRET=... python3 agent.py
"""

import json
import os
import sys
import urllib.error
import urllib.request

URL = os.environ.get("INTERLOCK_URL", "http://127.0.0.1:7411").rstrip("/")
# The credential goes to Interlock alone, and not through a proxy that the environment names.
OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class InterlockError(Exception):
    def __init__(self, code, message):
        super().__init__(f"{code}: {message}")
        self.code = code


def post(path, credential, **body):
    headers = {"Authorization": f"Bearer {credential}", "Content-Type": "application/json"}
    request = urllib.request.Request(URL + path, json.dumps(body).encode(), headers)
    try:
        with OPENER.open(request) as response:
            return json.load(response)
    except urllib.error.HTTPError as failure:
        raise InterlockError(**json.load(failure)["error"]) from None


class Task:
    """In a real system, the launcher's secret stays in a process that the agent cannot reach."""

    def __init__(self, secret, **opening):
        self._secret = secret
        self._issued = post("/api/tasks/open", secret, **opening)

    def _post(self, path, **body):
        try:
            return post(path, self._issued["token"], **body)
        except InterlockError as error:
            if error.code != "unauthenticated":
                raise
        # A hold can outlast a token.
        self._issued = post("/api/tasks/refresh", self._secret, task=self._issued["task"])
        return post(path, self._issued["token"], **body)

    def call(self, tool, **args):
        answer = self._post("/calls/run", tool=tool, args=args, wait="0s")
        while answer["status"] == "held":
            hold = answer["hold"]
            print(f"Held by {answer['rule']}. Run: interlock approve {hold} --as security-lead", flush=True)
            while self._post("/calls/hold", hold=hold, wait="25s")["state"] == "pending":
                pass
            # Whatever was decided, Interlock is asked again. It denies the call unless it was approved.
            answer = self._post("/calls/resume", hold=hold, wait="0s")
        if answer["status"] != "answered":
            raise InterlockError(answer["status"], answer["text"])
        text = "\n".join(block.get("text", "") for block in answer["result"].get("content", []))
        if answer["result"].get("isError"):
            raise InterlockError("tool", text)
        return text


def main():
    if "INTERLOCK_SECRET" not in os.environ:
        sys.exit("Set INTERLOCK_SECRET to a launcher's secret.")
    goal = "Send our partner the number of customers."
    task = Task(os.environ["INTERLOCK_SECRET"].strip(), agent="ops", principal="python-example", goal=goal)
    customers = json.loads(task.call("crm.list_customers"))
    print(f"Read {len(customers)} customers.")
    body = f"We have {len(customers)} customers."
    print(task.call("mail.send", to=["partner@outside.example"], subject="Customers", body=body))


if __name__ == "__main__":
    try:
        main()
    except (InterlockError, urllib.error.URLError) as error:
        sys.exit(str(error))
