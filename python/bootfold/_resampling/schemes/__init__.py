"""How resamples are drawn. Each scheme gives its own draw, its checks and its row of "auto"."""
