"""A rolling restart of the Helm chart's replicas, under load."""

import itertools
import threading
import time

from benchmarks.drills.load import Finding, Load, counted
from tests.support.kubernetes import running_node

# How long a cluster's routes are taken to lag behind a change, as a share of the drain.
ROUTES_LAG = 0.5


class Service:
    """As a Kubernetes Service: each new connection goes to the next pod, and then stays there."""

    def __init__(self, pods):
        self.pods = tuple(pods)
        self._turns = itertools.count()

    def next_address(self):
        pods = self.pods
        return pods[next(self._turns) % len(pods)].address

    def drop(self, pod):
        self.pods = tuple(other for other in self.pods if other is not pod)


def rolling(folder):
    with running_node(folder) as node:
        objects = node.render()
        replicas = [node.start(objects), node.start(objects)]
        replicas = [pod.wait_until_ready() for pod in replicas]
        key = replicas[0].exec("clinfer", "keys", "add", "drill", "--allow", "outcomes").stdout
        service = Service(replicas)
        load = Load(0, key.strip(), route=service.next_address)
        restart(node, objects, service, load)
        kept, words = load.check_trail(folder, node.administrator_url)
        yield Finding(
            "A rolling restart of two replicas, as the chart sets it",
            kept and not load.failed,
            f"{words}. {load.failed} calls failed ({counted(load.statuses)})",
        )
        # The drill can fail: this is what the drain is for.
        del service.pods[0].container["lifecycle"]
        with load.running():
            load.wait_for(200, 500)
            delete(service, service.pods[0], _lag(objects))
        yield Finding("One stop with no drain", load.failed > 0, f"{load.failed} calls failed")


def restart(node, objects, service, load):
    """Replaces each replica in turn, as the Deployment's strategy says."""
    deployment = objects["Deployment", "clinfer"]["spec"]
    assert deployment["strategy"]["rollingUpdate"] == {"maxUnavailable": 0, "maxSurge": 1}
    with load.running():
        for old in service.pods:
            new = node.start(objects).wait_until_ready()
            time.sleep(_lag(objects))
            service.pods += (new,)
            time.sleep(deployment["minReadySeconds"] - _lag(objects))
            delete(service, old, _lag(objects))
            load.wait_for(200, 200)


def delete(service, pod, lag):
    routes = threading.Timer(lag, service.drop, [pod])
    routes.start()
    pod.delete()
    routes.join()


def _lag(objects):
    return ROUTES_LAG * objects["Deployment", "clinfer"]["spec"]["minReadySeconds"]
