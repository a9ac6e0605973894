"""The searches of ONNX Runtime, CTranslate2 and fairseq, and the word constraints."""
