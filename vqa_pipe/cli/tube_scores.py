"""How `evaluate` prints the scores of action tubes."""

from typing import Any

from vqa_pipe.cli.printing import counted, echo, some

CAVEATS = {
    "without_predictions": "Scored as missed, as there is no prediction",
    "missing_video": "Scored as missed, as the store has no grid for them",
    "used_for_training": "Not a held-out score, as they were used for training",
    "used_for_early_stopping": "Not a held-out score, as they were used for early stopping",
}


def print_tube_scores(result: dict[str, Any]) -> None:
    echo(f"Score {result['score']:.2f} on {counted(result['videos'], 'video')} ({result['split']})")
    echo(f"  {result['metric']}")
    if "video_map" in result:
        maps = ", ".join(f"{value:.2f} at {iou}" for iou, value in result["video_map"].items())
        echo(f"Video mAP {maps}, over {counted(result['tubes'], 'tube')}")
        echo(f"Frame mAP {result['frame_map']:.2f} at 0.5")
        if (error := result["boundary_error"])["tubes"]:
            errors = f"{error['start']:.2f} at the start and {error['end']:.2f} at the end"
            echo(f"Mean error in {error['unit']}: {errors}, over {counted(error['tubes'], 'matched tube')}")
    echo(f"By class: frame AP{', video AP' * ('video_map' in result)} (true boxes)")
    for name, scores in result["by_class"].items():
        figures = "".join(f"  {scores[key]:6.2f}" for key in ("frame_ap", "video_ap") if key in scores)
        echo(f"{figures}  {name} ({scores['boxes']:,})")
    for key, caveat in CAVEATS.items():
        if result.get(key):
            echo(f"{caveat}: {some(result[key])}")
