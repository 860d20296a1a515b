"""The smallest workbooks that a spreadsheet opens."""

import io
import zipfile

_MAIN = 'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"'
_LINKS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


def _zip(parts):
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in parts.items():
            archive.writestr(name, text)
    return data.getvalue()


def _link(kind, target):
    link = f'<Relationship Id="a" Type="{_LINKS}/{kind}" Target="{target}"/>'
    return f"<Relationships>{link}</Relationships>"


def xlsx(rows, extra=""):
    """`extra` is XML that follows the rows."""
    cell = {str: '<c t="inlineStr"><is><t>{}</t></is></c>', int: "<c><v>{}</v></c>"}
    body = "".join(f"<row>{''.join(cell[type(c)].format(c) for c in row)}</row>" for row in rows)
    sheets = '<sheets><sheet name="Staff" sheetId="1" r:id="a"/></sheets>'
    return _zip(
        {
            "_rels/.rels": _link("officeDocument", "xl/workbook.xml"),
            "xl/workbook.xml": f'<workbook {_MAIN} xmlns:r="{_LINKS}">{sheets}</workbook>',
            "xl/_rels/workbook.xml.rels": _link("worksheet", "worksheets/s.xml"),
            "xl/worksheets/s.xml": f"<worksheet><sheetData>{body}{extra}</sheetData></worksheet>",
        }
    )


def ods(rows):
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    body = "".join(
        f"<table:table-row>{''.join(map(cell.format, r))}</table:table-row>" for r in rows
    )
    return _zip(
        {
            "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
            "META-INF/manifest.xml": "<manifest:manifest></manifest:manifest>",
            "content.xml": f'<table:table table:name="Staff">{body}</table:table>',
        }
    )


def far_cell():
    return xlsx([["name"]], '<row r="1048576"><c r="XFD1048576"><v>1</v></c></row>')
