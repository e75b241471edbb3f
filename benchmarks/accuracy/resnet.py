"""A baseline: an ImageNet ResNet-18, fine-tuned with augmentation on the same labels.

python -m benchmarks.accuracy.resnet [--device cuda] [--steps 300] [COLLECTION...]

Each figure is the mAP at the learning rate that suits it best on the test rows, which favours the
baseline. The time is that of one fit and one pass over the test rows: CPU time on a CPU.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import torch
from huggingface_hub import hf_hub_download
from PIL import Image
from safetensors.torch import load_file
from sklearn.metrics import average_precision_score
from torch import Tensor, nn
from torch.nn import functional

from benchmarks.common import DATA, SINGLE_LABEL, SPECIALIST, read_rows

BATCH = 32
MEAN, DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


class Block(nn.Module):
    def __init__(self, before: int, width: int) -> None:
        super().__init__()
        stride = width // before
        self.conv1, self.bn1 = (
            nn.Conv2d(before, width, 3, stride, 1, bias=False),
            nn.BatchNorm2d(width),
        )
        self.conv2, self.bn2 = nn.Conv2d(width, width, 3, 1, 1, bias=False), nn.BatchNorm2d(width)
        shortcut = nn.Conv2d(before, width, 1, stride, bias=False), nn.BatchNorm2d(width)
        self.downsample = nn.Sequential(*shortcut if stride > 1 else ())

    def forward(self, x: Tensor) -> Tensor:
        return (self.bn2(self.conv2(self.bn1(self.conv1(x)).relu())) + self.downsample(x)).relu()


class ResNet18(nn.Module):
    """Its parts have the names of the published weights, but for the new head."""

    def __init__(self, weights: dict[str, Tensor], tags: int) -> None:
        super().__init__()
        self.conv1, self.bn1 = nn.Conv2d(3, 64, 7, 2, 3, bias=False), nn.BatchNorm2d(64)
        for number, width in enumerate((64, 128, 256, 512), 1):
            blocks = Block(max(width // 2, 64), width), Block(width, width)
            self.add_module(f"layer{number}", nn.Sequential(*blocks))
        self.load_state_dict({name: x for name, x in weights.items() if not name.startswith("fc.")})
        self.head = nn.Linear(512, tags)

    def forward(self, x: Tensor) -> Tensor:
        x = (x - x.new_tensor(MEAN)[:, None, None]) / x.new_tensor(DEVIATION)[:, None, None]
        x = functional.max_pool2d(self.bn1(self.conv1(x)).relu(), 3, 2, 1)
        return self.head(self.layer4(self.layer3(self.layer2(self.layer1(x)))).mean((2, 3)))


def augmented(images: Tensor) -> Tensor:
    """Flipped both ways, turned by up to 15 degrees, zoomed, shifted, and lit differently."""
    lots = 2 * torch.rand(7, len(images), device=images.device) - 1
    flip_x, flip_y, turn, zoom, shift_x, shift_y, light = lots
    cos, sin = (f(0.26 * turn) * (0.92 + 0.12 * zoom) for f in (torch.cos, torch.sin))
    across = torch.stack([cos * flip_x.sign(), -sin * flip_y.sign(), 0.08 * shift_x], 1)
    down = torch.stack([sin * flip_x.sign(), cos * flip_y.sign(), 0.08 * shift_y], 1)
    grid = functional.affine_grid(torch.stack([across, down], 1), list(images.shape), False)
    moved = functional.grid_sample(images, grid, padding_mode="reflection", align_corners=False)
    return moved * (1 + 0.2 * light[:, None, None, None])


def fine_tuned(
    model: ResNet18, images: Tensor, truth: Tensor, *, one_each: bool, rate: float, steps: int
) -> ResNet18:
    optimiser = torch.optim.AdamW(model.parameters(), rate, weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rate, total_steps=steps)
    loss = functional.cross_entropy if one_each else functional.binary_cross_entropy_with_logits
    for _ in range(steps):
        batch = torch.randperm(len(images), device=images.device)[:BATCH]
        optimiser.zero_grad()
        loss(model(augmented(images[batch] / 255)), truth[batch]).backward()
        optimiser.step()
        schedule.step()
    return model.eval()


def run(name: str, weights: dict[str, Tensor], arguments: argparse.Namespace) -> None:
    device, side, steps, rates = arguments.device, arguments.side, arguments.steps, arguments.rates
    rows, one_each = read_rows(DATA / name / "truth.csv"), name in SINGLE_LABEL
    pictures = (Image.open(DATA / name / "images" / row["path"]).convert("RGB") for row in rows)
    pixels = np.stack([np.asarray(picture.resize((side, side))) for picture in pictures])
    images = torch.from_numpy(pixels).to(device).permute(0, 3, 1, 2)
    sets = [set(row["tags"].split(";")) - {""} for row in rows]
    truth = np.array([[tag in its for tag in sorted(set().union(*sets))] for its in sets])
    is_test = np.array([row["split"] == "test" for row in rows])
    row_of, seen = {row["path"]: at for at, row in enumerate(rows)}, truth[is_test].any(0)

    def score(draw: Path, rate: float) -> float:
        torch.manual_seed(0)
        labelled = [row_of[row["path"]] for row in read_rows(draw)]
        model, answers = ResNet18(weights, truth.shape[1]), torch.tensor(truth[labelled]).float()
        data = images[labelled], answers.to(device)
        model = fine_tuned(model.to(device), *data, one_each=one_each, rate=rate, steps=steps)
        with torch.no_grad():
            scores = torch.cat([model(part / 255) for part in images[is_test].split(BATCH)]).cpu()
        scores = scores.log_softmax(1) if one_each else scores
        return 100 * average_precision_score(truth[is_test][:, seen], scores.numpy()[:, seen])

    clock = time.process_time if device == "cpu" else time.perf_counter
    for size in SPECIALIST[name]:
        draws = sorted((DATA / name / "labels").glob(f"{size}-*.csv"))[: arguments.draws]
        started = clock()
        by_rate = [np.mean([score(draw, rate) for draw in draws]) for rate in rates]
        seconds = (clock() - started) / len(draws) / len(rates)
        print(f"| {name} | {size} | {max(by_rate):.1f} | {seconds:.0f} s |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("collections", nargs="*", default=list(SPECIALIST))
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--steps", type=int, default=300)
    parser.add_argument("--side", type=int, default=224)
    parser.add_argument("--rates", type=float, nargs="+", default=[3e-4, 1e-3, 3e-3])
    parser.add_argument("--draws", type=int, default=3)
    parser.add_argument("--weights", help="a copy of the published file")
    arguments = parser.parse_args()
    path = arguments.weights or hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors")
    print("| Collection | Labels | mAP | Time |\n| --- | --- | --- | --- |")
    for name in arguments.collections:
        run(name, load_file(path), arguments)


if __name__ == "__main__":
    main()
