<!-- A statement for each customer, by name, with the customer's orders from the newest to the oldest. -->
<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">
  <xsl:output omit-xml-declaration="yes" encoding="UTF-8"/>
  <xsl:key name="by-customer" match="order" use="customer/@id"/>

  <xsl:template match="/orders">
    <statements orders="{count(order)}">
      <xsl:for-each select="order[generate-id() = generate-id(key('by-customer', customer/@id)[1])]">
        <xsl:sort select="customer/name"/>
        <xsl:variable name="orders" select="key('by-customer', customer/@id)"/>
        <statement total="{format-number(sum($orders/line/amount), '#,##0.00')}">
          <name><xsl:value-of select="normalize-space(customer/name)"/></name>
          <xsl:apply-templates select="$orders">
            <xsl:sort select="@id" data-type="number" order="descending"/>
          </xsl:apply-templates>
        </statement>
      </xsl:for-each>
    </statements>
  </xsl:template>

  <xsl:template match="order">
    <entry order="{@id}" month="{substring(@date, 1, 7)}">
      <xsl:if test="@status = 'open'">
        <xsl:attribute name="due">yes</xsl:attribute>
      </xsl:if>
      <xsl:value-of select="format-number(sum(line/amount), '#,##0.00')"/>
    </entry>
  </xsl:template>
</xsl:stylesheet>
