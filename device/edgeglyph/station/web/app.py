"""The routes."""

from collections.abc import Iterator
from typing import Any

import cv2
from flask import Flask, Response, abort, request
from werkzeug.exceptions import HTTPException

from edgeglyph.arrays import Pixels
from edgeglyph.errors import EdgeglyphError
from edgeglyph.output.report import shown_confidence
from edgeglyph.readers.fuzzy_edges import sharpness
from edgeglyph.sources.frames import Box, Frame, as_jpeg
from edgeglyph.station.errors import SettingError
from edgeglyph.station.known import known_plate
from edgeglyph.station.records import as_csv
from edgeglyph.station.spreadsheets import csv_lines, read_known
from edgeglyph.station.station import Station
from edgeglyph.station.storage.search import NEWEST, find, find_all
from edgeglyph.station.web.guard import Guard

_VIEW_PX = 960
_DETAIL_SIZE = (480, 200)
_VISITS_A_PAGE = 30
_LONGEST_SEARCH = 100

Json = dict[str, Any]


def create_app(station: Station) -> Flask:
    app = Flask(__name__)
    guard = Guard(app, station)

    @app.errorhandler(HTTPException)
    def refused(error: HTTPException) -> tuple[Json, int]:
        return {"error": error.description}, error.code or 500

    @app.errorhandler(EdgeglyphError)
    def failed(error: EdgeglyphError) -> tuple[Json, int]:
        return {"error": str(error)}, 400 if isinstance(error, SettingError) else 503

    @app.get("/")
    def page() -> Response:
        return app.send_static_file("index.html")

    @app.post("/api/login")
    def login() -> Json:
        guard.log_in(_text_field("password"))
        return {}

    @app.post("/api/relay")
    def test_relay() -> Json:
        if not station.relay:
            raise SettingError("there is no relay; set gate.pin")
        station.relay.pulse()
        return {}

    _add_live_view(app, station)
    _add_visits(app, station)
    _add_choices(app, station)
    return app


def _add_live_view(app: Flask, station: Station) -> None:
    def newest() -> Frame:
        station.note_viewer()
        return station.frame or abort(503, "No frame yet.")

    @app.get("/api/status")
    def status() -> Json:
        frame = station.frame
        spots = [
            {
                "text": spot.text,
                "confidence": shown_confidence(spot.confidence, 2),
                "box": [round(side) for side in spot.box],
                "accepted": spot.accepted,
                "reason": spot.reason or ("cut off by the picture's edge" if spot.cut else ""),
                "sharpness": round(spot.sharpness, 2),
            }
            for spot in ([] if station.camera_fault else sorted(station.watcher.spots, key=lambda spot: spot.box))
        ]
        return {
            "name": station.config.name,
            "width": frame and frame.width,
            "height": frame and frame.height,
            "fps": round(station.frames_per_s()),
            "faults": station.faults(),
            "relay": station.relay is not None,
            "spots": spots,
            "focus": frame and round(sharpness(_stretched(frame, _detail_window(frame))), 3),
        }

    @app.get("/api/view.jpg")
    def view() -> Response:
        frame = newest()
        return _jpeg(as_jpeg(frame.colour(frame.whole, min(1.0, _VIEW_PX / frame.width))))

    @app.get("/api/detail.jpg")
    def detail() -> Response:
        frame = newest()
        return _jpeg(as_jpeg(frame.colour(_detail_window(frame), 1.0)))


def _add_visits(app: Flask, station: Station) -> None:
    def sought() -> str:
        return request.args.get("plate", "")[:_LONGEST_SEARCH]

    @app.get("/api/visits")
    def visits() -> Json:
        before_id = min(max(0, request.args.get("before", NEWEST, int)), NEWEST)
        records = find(station.database, sought(), before_id, _VISITS_A_PAGE + 1)
        shown = [record.as_json() | {"known_name": record.name} for record in records[:_VISITS_A_PAGE]]
        return {"visits": shown, "more": len(records) > _VISITS_A_PAGE}

    @app.get(f"/api/visits/<int(max={NEWEST}):visit_id>.jpg")
    def picture(visit_id: int) -> Response:
        return _jpeg(station.log.picture(visit_id) or abort(404, "This visit has no picture."))

    @app.get("/api/visits.csv")
    def export() -> Response:
        return _download(as_csv(find_all(station.database, sought())), "visits.csv")


def _add_choices(app: Flask, station: Station) -> None:
    choices = station.choices

    @app.route("/api/known", methods=["GET", "POST", "DELETE"])
    def known() -> Json:
        if request.method == "DELETE":
            choices.change_plates(removed=_text_field("plate"))
        elif request.method == "POST" and request.is_json:
            choices.change_plates([known_plate(_text_field("plate"), _text_field("name"))])
        elif request.method == "POST":
            choices.change_plates(read_known(request.get_data()) or abort(400, "There are no plates in this file."))
        return {"own": choices.own_plates, "fixed": choices.fixed_plates}

    @app.get("/api/known.csv")
    def known_table() -> Response:
        return _download(csv_lines(("plate", "name"), choices.fixed_plates + choices.own_plates), "known.csv")

    @app.route("/api/zones", methods=["GET", "PUT"])
    def zones() -> Json:
        if request.method == "PUT":
            choices.set_zones(request.get_json())
        return {"own": choices.own_zones, "fixed": station.config.visits.zones}


def _text_field(name: str) -> str:
    body = request.get_json()
    value = body.get(name, "") if isinstance(body, dict) else None
    return value if isinstance(value, str) else abort(400, f"{name} must be text.")


def _detail_window(frame: Frame) -> Box:
    x, y = (request.args.get(axis, 0.5, float) for axis in "xy")
    x, y = (x, y) if 0 <= x <= 1 and 0 <= y <= 1 else (0.5, 0.5)
    return frame.window((x * frame.width, y * frame.height), *_DETAIL_SIZE)


def _stretched(frame: Frame, window: Box) -> Pixels:
    grey = cv2.cvtColor(frame.colour(window, 1.0), cv2.COLOR_RGB2GRAY)
    return cv2.normalize(grey, grey, 0, 255, cv2.NORM_MINMAX)


def _jpeg(data: bytes) -> Response:
    return Response(data, mimetype="image/jpeg")


def _download(lines: Iterator[str], name: str) -> Response:
    return Response(lines, mimetype="text/csv", headers={"Content-Disposition": f"attachment; filename={name}"})
