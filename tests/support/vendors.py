"""Stand-ins for record systems, on loopback. Each keeps the limits that its vendor documents.

A stand-in is a FHIR server over HTTP, and the CDS client that runs a service's prefetch on it.
"""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit
from uuid import uuid4

import httpx

from tests.support.ehr import concept, warning

EPIC_CODES = "urn:oid:1.2.840.114350.1.13.0.1.7.2.657369"


def _tokens(*concepts):
    codings = [coding for it in concepts for coding in it.get("coding", [])]
    return {c["code"] for c in codings} | {f"{c['system']}|{c['code']}" for c in codings}


_SEARCHABLE = {
    "code": lambda it: _tokens(it["code"]),
    "component-code": lambda it: _tokens(*(part["code"] for part in it.get("component", []))),
    "category": lambda it: _tokens(*it.get("category", [])),
}


class Standard:
    """Runs every search that R4 defines and that we use, in the order of storage."""

    parameters = frozenset({"patient", "_count", *_SEARCHABLE})
    kinds = frozenset({"Observation", "BodyStructure"})
    most_in_a_page = 1000

    def __init__(self, service, resources):
        self.service, self.resources = service, list(resources)
        self.refused = []
        self.fhir = None

    def get(self, target):
        """The status and body of its FHIR server's answer."""
        address = urlsplit(target)
        kind, _, id_ = address.path.strip("/").partition("/")
        query = dict(parse_qsl(address.query))
        held = [it for it in self.resources if it["resourceType"] == kind]
        if id_:
            return 200, next(it for it in held if it["id"] == id_)
        if code := self.why_refused(kind, query):
            return 400, warning(code, severity="fatal")
        for name in query.keys() & self.parameters & _SEARCHABLE.keys():
            held = [it for it in held if _SEARCHABLE[name](it) & set(query[name].split(","))]
        page = self.first_page(held, int(query.get("_count", 50)))
        searchset = {
            "resourceType": "Bundle",
            "type": "searchset",
            "entry": [{"resource": it, "search": {"mode": "match"}} for it in page],
        }
        if len(page) < len(held):
            searchset["link"] = [{"relation": "next", "url": "https://ehr.invalid/next"}]
        return 200, self.finished(searchset)

    def why_refused(self, kind, query):
        if kind not in self.kinds or not query.keys() <= self.parameters:
            return "not-supported"
        return "too-costly" if int(query.get("_count", 0)) > self.most_in_a_page else None

    def first_page(self, matches, count):
        return matches[:count]

    def finished(self, searchset):
        return searchset

    def open_chart(self, service="glaucoma", user="Practitioner/u1", patient="p1"):
        """The cards that the clinician sees, or the status if the call fails."""
        services = self.service.get("/cds-services").json()["services"]
        [templates] = [it["prefetch"] for it in services if it["id"] == service]
        prefetch = {}
        for key, template in templates.items():
            response = self.fhir.get(template.replace("{{context.patientId}}", patient))
            if response.is_success:
                prefetch[key] = response.json()
            else:
                self.refused.append(key)
        call = {
            "hook": "patient-view",
            "hookInstance": str(uuid4()),
            "context": {"userId": user, "patientId": patient},
            "prefetch": prefetch,
        }
        response = self.service.post(f"/cds-services/{service}", json=call)
        return (
            self.shown(response.json()["cards"], user)
            if response.is_success
            else response.status_code
        )

    def shown(self, cards, user):
        return cards

    def override(self, card, service="glaucoma", user="Practitioner/u1"):
        item = {
            "card": card["uuid"],
            "outcome": "overridden",
            "overrideReason": {"reason": card["overrideReasons"][0]},
            "outcomeTimestamp": "2026-12-01T10:00:00Z",
        }
        receipt = self.service.post(f"/cds-services/{service}/feedback", json={"feedback": [item]})
        assert receipt.json() == {"stored": 1, "unmatched": []}


class Epic(Standard):
    """Needs `code` or `category`, warns in its results, and itself hides an overridden topic."""

    parameters = frozenset({"patient", "_count", "code", "category"})
    kinds = frozenset({"Observation"})
    withholds = False

    def __init__(self, service, resources):
        super().__init__(service, resources)
        self.overridden = set()

    def why_refused(self, kind, query):
        if kind == "Observation" and not query.keys() & {"code", "category"}:
            return "required"
        return super().why_refused(kind, query)

    def finished(self, searchset):
        searchset["total"] = len(searchset["entry"])
        outcomes = [warning("suppressed", details=concept(EPIC_CODES, "59204"))] * self.withholds
        if not searchset["entry"]:
            outcomes.append(warning("processing", details=concept(EPIC_CODES, "4101")))
        searchset["entry"] += [{"resource": it, "search": {"mode": "outcome"}} for it in outcomes]
        return searchset

    def shown(self, cards, user):
        topics = [card["source"]["topic"]["code"] for card in cards]
        assert all(topic.isalnum() for topic in topics)
        return [c for c, t in zip(cards, topics, strict=True) if (user, t) not in self.overridden]

    def override(self, card, service="glaucoma", user="Practitioner/u1"):
        self.overridden.add((user, card["source"]["topic"]["code"]))
        super().override(card, service, user)


class Cerner(Standard):
    """Has no `_sort` and no search of components, and gives at most 200 results, newest first.

    Social history is all on the first page, outside that order.
    """

    parameters = Epic.parameters
    kinds = Epic.kinds
    most_in_a_page = 200

    def first_page(self, matches, count):
        social = [it for it in matches if "social-history" in _SEARCHABLE["category"](it)]
        others = [it for it in matches if it not in social]
        others.sort(key=lambda it: it["effectiveDateTime"], reverse=True)
        return others[:count] + social


@contextmanager
def running(vendor, server, *resources):
    """`vendor`'s stand-in, which holds these resources and calls this clinfer."""
    system = vendor(server.client, resources)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, body = system.get(self.path)
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as listener:
        threading.Thread(target=listener.serve_forever, args=[0.01], daemon=True).start()
        with httpx.Client(base_url=f"http://127.0.0.1:{listener.server_port}") as system.fhir:
            try:
                yield system
            finally:
                listener.shutdown()
