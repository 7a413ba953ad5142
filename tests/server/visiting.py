"""A user of a department's server, who speaks to it as the browser does but draws nothing."""

import requests
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.sync.client import connect

PATIENCE = 120  # seconds


class Visitor:
    def __init__(self, address, email=None):
        self.address, self.web = address, requests.Session()
        self.web.trust_env = False
        self.heard, self.errors, self.elements, self.expanders, self.page = b"", [], [], {}, ""
        if email:
            self.door = self.web.get(self.get("/auth/start").url, params={"email": email})

    def get(self, path, **options):
        return self.web.get(self.address + path, **options)

    def connect(self):
        self.get("/_stcore/health")
        self.socket = connect(
            f"{self.address.replace('http', 'ws')}/_stcore/stream",
            origin=self.address,
            subprotocols=["streamlit", self.web.cookies["_streamlit_xsrf"]],
            additional_headers={"Cookie": "; ".join(f"{name}={value}" for name, value in self.web.cookies.items())},
            max_size=None,
            max_queue=None,
            proxy=None,
        ).__enter__()
        return self

    def visit(self, page, study=None, widgets=()):
        self.page, query = page, f"study={study}" if study else ""
        self.send(rerun_script={"page_name": page, "query_string": query, "widget_states": {"widgets": widgets}})
        return self.drawn()

    def drawn(self):
        """The page, once a whole run has ended."""
        while self.until("script_finished") != ForwardMsg.FINISHED_SUCCESSFULLY:
            pass
        return " ".join(map(str, self.elements))

    def click(self, label):
        return self.visit(self.page, widgets=[{"id": self.find("button", label).id, "trigger_value": True}])

    def expand(self, title):
        return self.visit(self.page, widgets=[{"id": self.expanders[title], "bool_value": True}])

    def put(self, tab, name, content):
        token = {"X-Xsrftoken": self.web.cookies["_streamlit_xsrf"]}
        url = f"{self.address}/_stcore/upload_file/{tab}/file"
        return self.web.put(url, files={"file": (name, content)}, headers=token)

    def upload(self, name, content):
        self.put(self.tab, name, content).raise_for_status()
        state = {"uploaded_file_info": [{"file_id": "file", "name": name, "size": len(content)}]}
        box = self.find("file_uploader", "Cohort file")
        return self.visit(self.page, widgets=[{"id": box.id, "file_uploader_state_value": state}])

    def ask_for(self, button):
        """Where the download is, or nothing."""
        request = {"request_id": "1", "session_id": self.tab, "deferred_file": {"file_id": button.deferred_file_id}}
        self.send(backend_operation_request=request)
        return self.until("backend_operation_response").deferred_file.url

    def find(self, kind, label=""):
        return next(getattr(e, kind) for e in self.elements if e.HasField(kind) and label in getattr(e, kind).label)

    def send(self, **message):
        self.socket.send(BackMsg(**message).SerializeToString())

    def until(self, kind):
        while True:
            self.heard += (data := self.socket.recv(PATIENCE))
            message = ForwardMsg.FromString(data)
            if message.HasField("new_session"):
                self.tab, self.elements = message.new_session.initialize.session_id, []
            if message.delta.HasField("new_element"):
                self.elements.append(element := message.delta.new_element)
                if element.HasField("exception") or element.alert.format == element.alert.ERROR:
                    self.errors.append(str(element))
            if (expander := message.delta.add_block.expandable).label:
                self.expanders[expander.label] = expander.id
            if message.HasField(kind):
                return getattr(message, kind)
