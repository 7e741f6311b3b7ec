"""Founds a cluster on one host and joins another, with cluster-builder's keys.

Usage: grow.py MASTER_HOST WORKER_HOST SSH_USER SSH_KEY
"""

import json
import subprocess
import sys


class K3spanError(Exception):
    def __init__(self, code, message):
        super().__init__(message)
        self.code = code


def k3span(*arguments, config=None):
    """Runs one command. Secrets go by stdin, and progress shows on stderr."""
    done = subprocess.run(
        ["k3span", *arguments, "--json"],
        input=json.dumps(config),
        stdout=subprocess.PIPE,
        text=True,
    )
    answer = json.loads(done.stdout)
    if "error" in answer:
        raise K3spanError(**answer["error"])
    return answer


def add_node(config):
    return k3span("add-node", "-", config=config)


master_host, worker_host, user, key = sys.argv[1:]
login = {"cloud": "edge", "ssh_user": user, "ssh_key": key}

master = add_node({**login, "k3s_role": "master", "edge_device_ip": master_host})
worker = add_node(
    {
        **login,
        "k3s_role": "worker",
        "edge_device_ip": worker_host,
        "master_ip": master["master_ip"],
        "k3s_token": master["k3s_token"],
        "node_labels": ["site=barn"],
    }
)
print(master["cluster_name"], master["resource_name"], worker["resource_name"], worker["worker_ip"])
