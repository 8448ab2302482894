"""Writes facebook/detr-resnet-50 (COCO, Apache-2.0) in Ultralytics' RT-DETR layout, as a teacher for no_labels.py.

Run it in an environment of its own, with torch, transformers, timm and onnx: `python detr_onnx.py OUTPUT.onnx`.
"""

import sys

import onnx
import torch
from transformers import DetrForObjectDetection

MODEL, SIZE = "facebook/detr-resnet-50", (480, 640)


class Detector(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.detr = DetrForObjectDetection.from_pretrained(MODEL)

    def forward(self, images):
        mean, spread = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
        found = self.detr((images - mean) / spread)
        return torch.cat([found.pred_boxes, found.logits.softmax(-1)[..., :-1]], -1)


if __name__ == "__main__":
    detector, path = Detector().eval(), sys.argv[1]
    torch.onnx.export(detector, (torch.rand(1, 3, *SIZE),), path, input_names=["images"], dynamo=False)
    model = onnx.load(path)
    onnx.helper.set_model_props(model, {"head": "RTDETRDecoder", "names": str(detector.detr.config.id2label)})
    onnx.save(model, path)
