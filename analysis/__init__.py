"""Statistics and figures: frames in, frames or figures out."""
