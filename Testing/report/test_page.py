from craniofacial.report.page import render_page


def test_text_stays_text_and_the_notice_is_there_only_with_faces():
    page = render_page("base.html", title="<script>")
    assert "<script>" not in page
    assert "&lt;script&gt;" in page
    assert "individual faces" not in page
    assert "individual faces" in render_page("base.html", title="", shows_faces=True)
