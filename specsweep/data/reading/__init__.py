"""From a file, a frame or arrays to numbers. No row is dropped or reinterpreted without a word."""
