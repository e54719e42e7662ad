"""Feature files in the layouts that their authors document."""

import base64
import json

import numpy as np

WIDTH = 8
CLASSES = ["CounterTop", "TVStand", "CD", "Faucet"]


def write_envqa(folder, rooms=2, frames=8):
    """A recording for each room, and a cut of its middle. One class is central in each half."""
    import h5py

    folder.mkdir(exist_ok=True)
    total = rooms * frames
    features = np.random.default_rng(0).random((total, 5, WIDTH), np.float32)
    boxes, labels = np.zeros((total, 5, 4), np.float32), np.zeros((total, 5), np.float32)
    boxes[:, :3] = [[0, 0, 400, 400], [180, 0, 220, 100], [0, 100, 100, 300]]
    labels[:, 0], labels[:, 1], labels[:, 2] = -1, np.arange(total) % frames // (frames // 2), 3
    with h5py.File(folder / "env_qa_objects.h5", "w") as file:
        file["features"], file["bboxes"], file["labels"] = features, boxes, labels

    clips, segments, rows = {}, {}, {}
    for room in range(rooms):
        name = f"FloorPlan{room + 1}_physics_01"
        ids = [f"{name}_{frame:04}" for frame in range(frames)]
        rows |= {frame_id: room * frames + frame for frame, frame_id in enumerate(ids)}
        clips |= {name: {"frame_ids": ids}, f"{name}_1Step_01": {"frame_ids": ids[2:6]}}
        for clip, spans in {
            name: [[0, frames // 2], [frames // 2, frames]],
            f"{name}_1Step_01": [[0, 4]],
        }.items():
            segments[clip] = {"annotations": [{"segment_frame": span} for span in spans]}
    for name, document in {
        "env_qa_video_annotations_v1.json": clips,
        "env_qa_full_predicted_segment.json": segments,
        "img_id2pos.json": rows,
        "dict_object_name.json": CLASSES,
    }.items():
        (folder / name).write_text(json.dumps(document))
    return features


def edit_json(file, change):
    document = json.loads(file.read_text())
    change(document)
    file.write_text(json.dumps(document))


def picture(seed=0, count=2, width=WIDTH):
    """The second region has the better score."""
    return {
        "image_h": 100,
        "image_w": 200,
        "objects_id": np.array([0, 1], np.int64)[:count],
        "objects_conf": np.array([0.25, 0.75], np.float32)[:count],
        "attrs_id": np.array([1, 0], np.int64)[:count],
        "attrs_conf": np.array([0.5, 0.125], np.float32)[:count],
        "num_boxes": count,
        "boxes": np.array([[0, 0, 100, 50], [50, 25, 201, 100]], np.float32)[:count],
        "features": np.arange(count * width, dtype=np.float32).reshape(count, width) + seed,
    }


def tsv_line(image_id, fields, columns=None):
    cells = (fields[column] for column in columns or fields)
    texts = [base64.b64encode(cell).decode() if isinstance(cell, np.ndarray) else str(cell) for cell in cells]
    return "\t".join([image_id, *texts]) + "\n"


def write_tsv(file, pictures):
    file.write_text("".join(tsv_line(image_id, fields) for image_id, fields in pictures.items()))
    return file


def write_npz(file, fields, **more_info):
    file.parent.mkdir(parents=True, exist_ok=True)
    info = {key: value for key, value in fields.items() if key not in ("boxes", "features")}
    info |= {"image_id": file.stem, "image_h": np.int64(fields["image_h"]), **more_info}
    np.savez_compressed(
        file, x=fields["features"], bbox=fields["boxes"], image_w=fields["image_w"], info=info
    )
    return file
