"""What quantization costs on public models, in librt and in its peers."""
