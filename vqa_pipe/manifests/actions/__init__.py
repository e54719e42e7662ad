"""Files of action tubes: the benchmarks' annotations, the tube table, and detections."""
