"""TIR's routes and requests, from its API reference. That leaves out the records, which are Railyard's guess."""

import math

from loopback import Answer, Service

IDS = {"image_version_id": 1, "sku_id": 2, "sku_item_price_id": 3, "ssh_key_ids": [4], "security_group_id": 5}
REQUIRED = {
    "cluster": {"name", "no_of_nodes", *IDS},
    "private-cluster": {"name", "nodes_count", "sku_id", "sku_item_price_id"},
}
OPTIONAL = {"script_added", "lifecycle_script", "sfs_mount_list", "pfs_mount_list", "dataset_mount_list"}
LARGEST_PAGE = 10


class Tir(Service):
    PASSING = (Answer(429),)

    def __init__(self):
        super().__init__()
        self.records = {"cluster": [], "private-cluster": []}
        # What the reference leaves open. Tests try it each way.
        self.announces_pages, self.ignores_page_number, self.past_the_end = True, False, []
        self.has_team_routes, self.lists_only = False, None

    @property
    def options(self):
        credentials = {"api_key": "s3cr3t/key", "access_token": "s3cr3t-token"}
        return credentials | {"url": self.url, "project_id": "7", "location": "Delhi", "poll_seconds": 0.001}

    def handle(self, request):
        if (request.one("apikey"), request.headers["Authorization"]) != ("s3cr3t/key", "Bearer s3cr3t-token"):
            raise Answer(401, f"No entry for {request.one('apikey')}")
        assert (request.one("project_id"), request.one("location")) == ("7", "Delhi")
        if self.has_team_routes and (request.method, request.path) == ("POST", "/teams/1/projects/7/private-cluster/"):
            return self.create("private-cluster", request.json)
        kind, *rest = request.path.replace("/distributed_jobs_v2/", "/").removeprefix("/").split("/")
        if kind not in self.records:
            raise Answer(404)
        records = self.records[kind]
        record = next((each for each in records if str(each["id"]) == rest[0]), None)
        match [request.method, *rest]:
            case ["GET", ""]:
                return self.page(records, 1 if self.ignores_page_number else int(request.one("page_no") or 1))
            case ["POST", ""]:
                assert request.json.keys() - OPTIONAL == REQUIRED[kind]
                return self.create(kind, request.json)
            case ["GET", _, ""] if record:
                return {"code": 200, "data": record}
            case ["PUT", _, ""] if record:
                body = request.json
                if body.pop("action") == "scale_cluster":
                    body = {"no_of_nodes": record["no_of_nodes"] + body["additional_nodes"]}
                return record.update(body)
            case ["DELETE", _, ""] if record:
                return records.remove(record)
        raise Answer(404)

    def create(self, kind, body):
        self.records[kind].append(body | {"id": len(self.records[kind]) + 1, "floating_ip": "192.0.2.5"})
        if kind == "cluster":
            raise Answer(201, {"code": 201, "data": self.records[kind][-1]})
        return {"code": 200, "data": "Private cluster created successfully"}

    def page(self, records, number):
        data = records[(number - 1) * LARGEST_PAGE : number * LARGEST_PAGE]
        if number > 1 and not data and isinstance(self.past_the_end, Answer):
            raise self.past_the_end
        if self.lists_only:
            data = [{key: record[key] for key in self.lists_only} for record in data]
        totals = {"total_page_number": math.ceil(len(records) / LARGEST_PAGE) or 1, "total_count": len(records)}
        return {"code": 200, "data": data} | (totals if self.announces_pages else {})
