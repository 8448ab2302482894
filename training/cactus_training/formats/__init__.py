"""Label files in the formats that users bring: MOT, CVAT, COCO, YOLO and Neovision2."""
