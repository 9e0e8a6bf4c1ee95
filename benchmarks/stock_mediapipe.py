"""The yardstick: MediaPipe's 2D pass over a video. It runs in an environment of its own."""

import sys

import cv2
import mediapipe

video, found = cv2.VideoCapture(sys.argv[1]), 0
with mediapipe.solutions.pose.Pose(
    static_image_mode=False, model_complexity=1, enable_segmentation=False
) as pose:
    while (frame := video.read()[1]) is not None:
        found += pose.process(cv2.cvtColor(frame, cv2.COLOR_BGR2RGB)).pose_landmarks is not None
print(f"A person in {found} frames")
