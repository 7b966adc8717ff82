"""Compute Engine and Filestore. Each request must fit a method of Google's discovery documents."""

import itertools
import json
import re
from functools import cache
from importlib.resources import files

from loopback import Answer, Service

TOKEN = "s3cr3t-of-google"
DOCUMENTS = {
    "/compute/compute/v1/": "compute.v1",
    "/compute/compute/beta/": "compute.beta",
    "/file/v1/": "file.v1",
    "/cloudresourcemanager/v1/": "cloudresourcemanager.v1",
}
IMAGE = "projects/ubuntu-os-cloud/global/images/family/ubuntu-2404-lts-amd64"
TYPES = {"string": str, "integer": int, "boolean": bool, "array": list, "object": dict}


@cache
def document(name):
    return json.loads((files("googleapiclient") / f"discovery_cache/documents/{name}.json").read_text())


@cache
def routes(name):
    def methods(node):
        return [
            *node.get("methods", {}).values(),
            *(each for child in node.get("resources", {}).values() for each in methods(child)),
        ]

    return [
        (re.compile(re.sub(r"\{\w+\}", "[^/]+", each["flatPath"].removeprefix("v1/"))), each)
        for each in methods(document(name))
    ]


def check(value, schema, name):
    schema = document(name)["schemas"][schema["$ref"]] if "$ref" in schema else schema
    assert type(value) is TYPES[schema["type"]], f"{value!r} is no {schema['type']}"
    assert value in schema.get("enum", [value]), f"{value!r} is not in {schema['enum']}"
    assert not isinstance(value, str) or re.fullmatch(schema.get("pattern", "(?s).*"), value), f"{value!r} is malformed"
    for item in value if isinstance(value, list) else []:
        check(item, schema["items"], name)
    for key, item in value.items() if isinstance(value, dict) else []:
        check(item, schema.get("additionalProperties") or schema["properties"][key], name)


class Google(Service):
    PASSING = (Answer(429), Answer(403, "rateLimitExceeded"), Answer(409, '"status": "ABORTED"'))

    def __init__(self):
        super().__init__()
        self.resources, self.operations, self.by_request_id = {}, {}, {}
        self.ids, self.quota, self.stock, self.unreachable = itertools.count(1), 64, 100, []
        self.project_metadata, self.denied_permissions = {}, set()

    @property
    def options(self):
        return {"url": self.url + "/{}", "project": "project", "access_token": TOKEN, "poll_seconds": 0.001}

    def names(self, collection):
        return sorted(path.rpartition("/")[2] for path in self.resources if path.split("/")[-2] == collection)

    def writes(self):
        return [request for request in super().writes() if not request.path.endswith(":testIamPermissions")]

    def admits(self, network, instance):
        """Whether a network's firewall lets in the instance's traffic. Source tags match only a primary interface."""
        subnet = self.resources[instance["networkInterfaces"][network]["subnetwork"]]
        return any(
            subnet["ipCidrRange"] in rule.get("sourceRanges", [])
            or (network == 0 and set(rule.get("sourceTags", [])) & set(instance["tags"]["items"]))
            for path, rule in self.resources.items()
            if path.startswith("global/firewalls/") and rule["network"] == subnet["network"]
        )

    def handle(self, request):
        if request.headers["Authorization"] != f"Bearer {TOKEN}":
            raise Answer(401)
        if request.path.startswith("/cloudquotas/"):
            rows = [({"gpu_family": "NVIDIA_H100_MEGA", "region": "us-east4"}, self.quota), ({}, 0)]
            return {
                "dimensionsInfos": [
                    {"dimensions": d, "details": {"value": str(n)}, "applicableLocations": ["us-east4"]}
                    for d, n in rows
                ]
            }
        root, name = next(item for item in DOCUMENTS.items() if request.path.startswith(item[0]))
        path = request.path.removeprefix(root)
        method = next(
            each for pattern, each in routes(name) if each["httpMethod"] == request.method and pattern.fullmatch(path)
        )
        assert request.query.keys() <= method["parameters"].keys()
        if "request" in method:
            check(request.json, method["request"], name)
        if path.endswith(":testIamPermissions"):
            granted = [each for each in request.json["permissions"] if each not in self.denied_permissions]
            return {"permissions": granted} if granted else {}
        if method["id"] == "compute.projects.get":
            items = [{"key": key, "value": value} for key, value in self.project_metadata.items()]
            return {"commonInstanceMetadata": {"items": items} if items else {}}
        if path == IMAGE:
            return {"name": "dated"}
        path = path.split("/", 2)[2]
        if request.method == "GET":
            # Each version of the API answers with only the fields that it knows.
            known = document(name)["schemas"][method["response"]["$ref"]]["properties"]
            found = self.read(request, path, method["id"].rpartition(".")[2])
            return {key: value for key, value in found.items() if key in known}
        key = request.one("requestId") or next(self.ids)
        if key not in self.by_request_id:
            self.by_request_id[key] = self.operation(path, self.write(request, path))
        return self.by_request_id[key]

    def read(self, request, path, verb):
        if verb in ("list", "aggregatedList") and not request.one("pageToken"):
            return {"kind": "list", "nextPageToken": "past-an-empty-page"}
        if verb == "list":
            return {"kind": "list", "items": [each for key, each in self.resources.items() if key.startswith(path)]}
        if verb == "aggregatedList":
            label, value = request.one("filter").removeprefix("labels.").split(" = ")
            found = [each for each in self.resources.values() if each.get("labels", {}).get(label) == value]
            empty = {"warning": {"code": "NO_RESULTS_ON_PAGE"}}
            return {
                "kind": "list",
                "items": {"zones/us-east4-b": {"instances": found}, "zones/other": empty},
                "unreachables": self.unreachable,
            }
        if path.startswith("zones/us-east4-b/machineTypes/"):
            return {"name": path}
        if path not in self.resources | self.operations:
            raise Answer(404)
        return (self.resources | self.operations)[path]

    def operation(self, path, error):
        scope = re.match(r"global|\w+/[^/]+", path)[0]
        path = f"{scope}/operations/{next(self.ids)}"
        self.operations[path] = {"done": True} if scope.startswith("locations") else {"status": "DONE"}
        if error:
            self.operations[path]["error"] = {"errors": [{"code": error, "message": "see the code"}]}
        link = f"projects/project/{path}"
        return (
            {"name": link}
            if scope.startswith("locations")
            else {"name": "operation", "selfLink": f"https://google.invalid/{link}"}
        )

    def write(self, request, path):
        if request.method == "DELETE":
            return self.delete(path)
        if request.method == "PATCH":
            return self.resources[path].update(request.json)
        if path.endswith("/setMetadata"):
            instance = self.resources[path.removesuffix("/setMetadata")]
            if request.json["fingerprint"] != instance["metadata"]["fingerprint"]:
                raise Answer(412, "conditionNotMet")
            return instance.update(metadata=request.json | {"fingerprint": str(next(self.ids))})
        if path.endswith("/resize"):
            return self.resources[path.removesuffix("/resize")]["specificReservation"].update(
                count=request.json["specificSkuCount"]
            )
        body = request.json
        path += "/" + (request.one("instanceId") or body["name"])
        if path in self.resources:
            raise Answer(409, "alreadyExists")
        for needed in re.findall(r'((?:global/networks|regions/[^/]+/\w+)/[^"]+)"', json.dumps(body)):
            assert needed in self.resources, f"{needed} does not exist"
        if "fileShares" in body:
            body |= {"name": f"projects/project/{path}", "state": "READY"}
            body["networks"][0]["ipAddresses"] = ["192.0.2.2"]
        elif "disks" in body and (error := self.boot(body)):
            return error
        self.resources[path] = body | {
            "selfLink": f"https://google.invalid/projects/project/{path}",
            "id": str(next(self.ids)),
        }
        return None

    def reservation_of(self, body):
        names = body.get("reservationAffinity", {}).get("values")
        return names and self.resources[f"zones/us-east4-b/reservations/{names[0]}"]["specificReservation"]

    def check_match(self, body):
        """What Google's Cluster Toolkit holds to when an instance consumes a reservation."""
        whole = self.resources[f"zones/us-east4-b/reservations/{body['reservationAffinity']['values'][0]}"]
        is_dense, policies = whole.get("deploymentType") == "DENSE", list(whole.get("resourcePolicies", {}).values())
        is_bound = body["scheduling"].get("provisioningModel") == "RESERVATION_BOUND"
        assert is_bound == (is_dense or whole.get("reservationMode") == "CALENDAR")
        assert body.get("resourcePolicies", []) == policies or (is_dense and not policies)

    def boot(self, body):
        body |= {"zone": "zones/us-east4-b", "status": "RUNNING"}
        body["metadata"]["fingerprint"] = str(next(self.ids))
        body["networkInterfaces"][0]["networkIP"] = f"172.16.0.{next(self.ids) % 250}"
        if not body["machineType"].endswith("a3-megagpu-8g"):
            return None
        assert body["scheduling"]["onHostMaintenance"] == "TERMINATE"
        assert len({interface["subnetwork"] for interface in body["networkInterfaces"]}) == 9
        if reservation := self.reservation_of(body):
            self.check_match(body)
            reservation["inUseCount"] = str(int(reservation.get("inUseCount", 0)) + 1)
            assert int(reservation["inUseCount"]) <= int(reservation["count"])
        elif self.stock == 0:
            return "ZONE_RESOURCE_POOL_EXHAUSTED"
        else:
            self.stock -= 1
        body["guestAccelerators"] = [
            {"acceleratorType": "acceleratorTypes/nvidia-h100-mega-80gb", "acceleratorCount": 8}
        ]
        body["resourceStatus"] = {
            "physicalHostTopology": {"cluster": "c", "block": "b", "subblock": "s", "host": body["name"]}
        }
        return None

    def delete(self, path):
        if path not in self.resources:
            raise Answer(404)
        if self.resources[path].get("deletionProtectionEnabled"):
            raise Answer(400, "deletion protection is on")
        others = json.dumps([each for key, each in self.resources.items() if key != path])
        if f'{path}"' in others or ("/networks/" in path and f'"network": "{path.rpartition("/")[2]}"' in others):
            return "RESOURCE_IN_USE_BY_ANOTHER_RESOURCE"
        if reservation := self.reservation_of(self.resources.pop(path)):
            reservation["inUseCount"] = str(int(reservation["inUseCount"]) - 1)
        return None
