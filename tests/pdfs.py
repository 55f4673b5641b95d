"""Small PDF files, made to order."""

import io

import pypdf
from pypdf.generic import ContentStream, DictionaryObject, NameObject, NumberObject, StreamObject

SCAN, LOGO = (1240, 1754), (200, 80)


def pdf_of(*pages, password=None):
    """A page is its text, or its text and the size of a picture on it."""
    font = {"/Subtype": "/Type1", "/BaseFont": "/Helvetica", "/Encoding": "/WinAnsiEncoding"}
    writer = pypdf.PdfWriter()
    for given in pages:
        text, size = (given, None) if isinstance(given, str) else given
        resources = {"/Font": {"/F": font}}
        if size:
            resources["/XObject"] = {"/I": writer._add_object(_picture(*size))}
        page = writer.add_blank_page(600, 800)
        page[NameObject("/Resources")] = _object(resources)
        shown = " ".join(f"<{line.encode('cp1252').hex()}> Tj T*" for line in text.splitlines())
        drawn = "q 600 0 0 800 0 0 cm /I Do Q " if size else ""
        content = ContentStream(None, writer)
        content.set_data(f"{drawn}BT /F 10 Tf 14 TL 40 760 Td {shown} ET".encode())
        page.replace_contents(content)
    if password is not None:
        writer.encrypt(password, "owner", algorithm="RC4-128")
    writer.write(data := io.BytesIO())
    return data.getvalue()


def _picture(width, height):
    stream = StreamObject()
    stream.set_data(bytes(width * height))
    size = {"/Width": width, "/Height": height, "/BitsPerComponent": 8}
    stream.update(_object({"/Subtype": "/Image", "/ColorSpace": "/DeviceGray"} | size))
    return stream.flate_encode()


def _object(value):
    if isinstance(value, dict):
        return DictionaryObject({NameObject(key): _object(each) for key, each in value.items()})
    kind = {str: NameObject, int: NumberObject}.get(type(value))
    return kind(value) if kind else value
